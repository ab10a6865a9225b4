from hypothesis import settings

from tests.support.sites import data_dir

__all__ = ["data_dir"]

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")
