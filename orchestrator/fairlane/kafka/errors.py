"""How a broker lets a trial down."""


class BrokerLostError(Exception):
    """The broker ended, was stopped or gave no answer. It is no client's fault."""


class RefusedError(Exception):
    """The broker answered, and refused what the study asks for."""
