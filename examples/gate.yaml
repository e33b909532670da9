# For a walking robot. Every key is optional; docs/gates.md lists them all.
name: release
gamma: 0.99
ending: failure

checks:
  logged_reward: {warn: 0.05, fail: 0.15}

features:
  obs[5]: {sign: positive}  # Forward speed must pay.

must_not_matter:
  - obs[10]
