"""Every run draws the same examples, so that a failure can be repeated. `--hypothesis-profile long` draws many more."""

from hypothesis import HealthCheck, settings

settings.register_profile(
    "seeded", derandomize=True, deadline=None, max_examples=150, suppress_health_check=list(HealthCheck)
)
settings.register_profile("long", settings.get_profile("seeded"), max_examples=1500)
settings.load_profile("seeded")
