"""Why the matcher cannot answer. Each message gives the cause and the remedy."""


class ModelUnavailable(Exception):
    pass


class StoreUnavailable(Exception):
    pass
