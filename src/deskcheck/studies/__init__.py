"""A study turns programs into questions, and grades the answers."""

from typing import Any

from deskcheck.registry import Registry
from deskcheck.studies.study import Study

STUDIES: Registry[Study[Any]] = Registry(
    "study",
    "deskcheck.studies",
    "STUDY",
    {
        "output": "deskcheck.studies.output:STUDY",
        "input": "deskcheck.studies.input:STUDY",
        "state": "deskcheck.studies.state:STUDY",
        "tiers": "deskcheck.studies.tiers:STUDY",
        "robustness": "deskcheck.studies.robustness:STUDY",
        "exceptions": "deskcheck.studies.exceptions:STUDY",
        "consistency": "deskcheck.studies.consistency:STUDY",
        "hunt": "deskcheck.studies.hunt:STUDY",
        "vm": "deskcheck.studies.vm:STUDY",
    },
    Study,
)

# Later stages ask and grade just as studies do, but a sweep cannot list them among its studies.
_STAGES: Registry[Study[Any]] = Registry(
    "stage",
    "deskcheck.stages",
    "STAGE",
    {
        ":consult": "deskcheck.pipeline.consulting:STAGE",
        ":hunt": "deskcheck.studies.hunt:STAGE",
        ":transfer": "deskcheck.studies.hunt:STAGE",
        ":judge": "deskcheck.diagnosis.judge:STAGE",
        ":read": "deskcheck.diagnosis.reader:STAGE",
        ":repair": "deskcheck.diagnosis.repair:STAGE",
    },
)


def study_behind(plan_study: str) -> Study[Any]:
    return (_STAGES if plan_study.startswith(":") else STUDIES)[plan_study]
