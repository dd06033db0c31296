"""The `dns` scan: records, the delegation and DNSSEC."""

import warnings

# Importing dns.dnssec warns about DSA, with which we verify nothing.
warnings.filterwarnings("ignore", "DSA is deprecated", module="dns.dnssecalgs")
