# `deskcheck up` and `deskcheck deploy` register these. To change them, save this file as
# deploy/prefect.yaml in the folder where you give those commands. Paths are relative to that folder.
name: deskcheck

pull:
  - deskcheck.flows.evaluation.work_in: {directory: "{{ $PWD }}"}

deployments:
  - name: full
    description: The DeepSeek-R1 distillations on every study. It asks only what the store lacks.
    entrypoint: deskcheck.flows.evaluation:evaluate
    parameters: {sweep: deploy/sweeps/full.yaml, store: results}
    work_pool: {name: deskcheck}
    schedules:
      - {cron: "0 2 * * 6", timezone: UTC, slug: weekly}
    # A run that overlaps the last waits for it, and then finds its answers in the store.
    concurrency_limit: {limit: 1, collision_strategy: ENQUEUE}

  - name: smoke
    description: A few programs on a small model, to check that the whole path works.
    entrypoint: deskcheck.flows.evaluation:evaluate
    parameters: {sweep: deploy/sweeps/smoke.yaml, store: results}
    work_pool: {name: deskcheck}
