# Fan-out never trusts the lane of a lost backup again, though another worker has taken it over.
set(source stages/fanout/recovery.c)
set(right [[flight->lane = flight->claimants_lane;]])
set(wrong [[flight->claimants_lane = flight->lane;]])
set(seed 3093)
