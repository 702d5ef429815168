from simstudy.core.fingerprints.home import Home  # noqa: F401
