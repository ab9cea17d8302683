"""The Prefect flow, its stages and its services, and the process behind `deskcheck.run`."""
