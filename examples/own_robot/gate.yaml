ending: failure
objective:   # Go at 1 m/s: 1 - (v - 1)², written out
  next_obs[6]: 2
  next_obs[6]^2: -1
