"""`@compiled`: a plain function of one replicate, run as machine code on a batch."""
