from simstudy.core.fingerprints.packages import *  # noqa: F403
