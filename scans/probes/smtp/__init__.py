"""The `smtp` scan: what each mail server says before any mail is offered."""
