"""`python -m reward_audit` is the `reward-audit` command."""

from reward_audit_client.cli.main import main

main()
