"""Learning on the vehicle: the second stage of Carlucho et al. 2018.

The flying process has `practice`, `trainee`, `trial` and `coach`, and imports no torch. The learner
is `student`, in a process of its own, and its `experience` is the dive's log.
"""
