from simstudy.core.fingerprints.fingerprint import *  # noqa: F403
