"""What the later apps may want to know. Receivers run inside the sender's transaction."""

from django.dispatch import Signal

# domain_ids: list[int]. These names are about to get a new holder, and still have the last one's data.
holders_leaving = Signal()

# domain_ids: list[int]. These names have a new holder, who inherits nothing from the last one.
registered_again = Signal()

# No arguments. Each receiver returns the ids of names that it knows to be out of the zone only by a suspension.
suspended_names_wanted = Signal()

# domain_ids: list[int]. These names have another zone, registrar or age, and so perhaps another schedule.
registry_data_changed = Signal()

# day: date; queries: dict[int, int], by domain id. These query counts have been stored.
queries_counted = Signal()

# domain_ids: Sequence[int]. An import has added or changed these new registrations.
new_registrations = Signal()

# An import has been committed. This one is sent outside any transaction, for work that takes long.
import_done = Signal()
