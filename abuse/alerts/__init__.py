"""Tells our own people of cases and alarms, by mail, chat or webhook."""
