# A GitHub Actions workflow that deploys a reward only if that very file passed the gate.
# Make the variable REWARD_AUDIT_CLIENT what pip installs the client from, such as
# git+https://HOST/reward-audit.git#subdirectory=clients/python
name: Deploy the reward
on:
  push:
    branches: [main]

env:
  REWARD_AUDIT_URL: ${{ vars.REWARD_AUDIT_URL }}
  REWARD_AUDIT_API_KEY: ${{ secrets.REWARD_AUDIT_API_KEY }}
  CLIENT: ${{ vars.REWARD_AUDIT_CLIENT }}

jobs:
  deploy:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with: {python-version: "3.12"}
      - name: Install the client
        run: pip install "$CLIENT"
      - name: Audit
        run: >
          reward-audit run reward.onnx --data rollouts.npz --gate gate.yaml
          --report audit/report.html --junit audit/junit.xml --markdown "$GITHUB_STEP_SUMMARY"
      - uses: actions/upload-artifact@v4
        if: always()
        with: {name: audit, path: audit}
      - name: Deploy
        run: |
          reward-audit gate reward.onnx --gate gate.yaml
          ./deploy.sh reward.onnx
