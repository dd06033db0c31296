"""The mailbox and the public form, through which reports, replies and bounces come in."""
