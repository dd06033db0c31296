"""What the later apps may want to know. Receivers run inside the sender's transaction."""

from django.dispatch import Signal

# domain_ids: list[int]. These names have a new holder, who inherits nothing from the last one.
registered_again = Signal()

# domain_ids: list[int]. These names have another zone, registrar or age, and so perhaps another schedule.
registry_data_changed = Signal()

# day: date; queries: dict[int, int], by domain id. These query counts have been stored.
queries_counted = Signal()
