from .status import Status as Status
from .certificates.certificate import Certificate as Certificate
from .theory.risk_measures import conditional_value_at_risk as conditional_value_at_risk
from .theory.risk_measures import upper_value_at_risk as upper_value_at_risk
from .theory.risk_measures import value_at_risk as value_at_risk

__version__: str
