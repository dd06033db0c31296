"""What every app needs: bulk writes, admin bases, the audit trail, alarms, periodic tasks, tokens and groups."""
