"""Turns off what our dependencies would send to hosts that the user never configured."""

import os

SETTINGS = {
    "DO_NOT_TRACK": "1",
    "HF_HUB_DISABLE_TELEMETRY": "1",
    "MLFLOW_DISABLE_TELEMETRY": "true",
    "PREFECT_CLOUD_ENABLE_ORCHESTRATION_TELEMETRY": "false",
    "PREFECT_SERVER_ANALYTICS_ENABLED": "false",
    "RAY_USAGE_STATS_ENABLED": "0",
    "RAY_USAGE_STATS_REPORT_URL": "disabled:",  # or Ray reports that its reports are off
    "VLLM_NO_USAGE_STATS": "1",
    "WANDB_ERROR_REPORTING": "false",  # and its usage reports, from Python and from its service
    # Without it the AWS client asks a cloud metadata address for a region and for credentials.
    "AWS_EC2_METADATA_DISABLED": "true",
}


def apply() -> None:
    """Call before any dependency starts. What the user has set stays."""
    for name, value in SETTINGS.items():
        os.environ.setdefault(name, value)
