from .certificates.certificate import Certificate as Certificate
from .estimators.beta_svc import BetaSVC as BetaSVC
from .estimators.beta_svr import BetaSVR as BetaSVR
from .estimators.hinge_svc import HingeSVC as HingeSVC
from .estimators.paths import beta_path as beta_path
from .estimators.paths import weight_norm_path as weight_norm_path
from .estimators.polynomial_loss_svc import PolynomialLossSVC as PolynomialLossSVC
from .status import Status as Status
from .theory.approximation import approximate_loss as approximate_loss
from .theory.calculator import evaluate_formula as evaluate_formula
from .theory.calculator import explain_formula as explain_formula
from .theory.calculator import formula_list as formula_list
from .theory.calculator import invert_formula as invert_formula
from .theory.catalogue import formula as formula
from .theory.catalogue import list_formulas as list_formulas
from .theory.degree_choice import optimal_degree as optimal_degree
from .theory.formula import Formula as Formula
from .theory.inversion import UnreachableTarget as UnreachableTarget
from .theory.losses import PolynomialLoss as PolynomialLoss
from .theory.risk_measures import conditional_value_at_risk as conditional_value_at_risk
from .theory.risk_measures import tail_sets as tail_sets
from .theory.risk_measures import upper_value_at_risk as upper_value_at_risk
from .theory.risk_measures import value_at_risk as value_at_risk
from .theory.sample_sizes import compare_sample_sizes as compare_sample_sizes

__version__: str
from .planning.plan import Plan as Plan
from .planning.planner import plan_degree as plan_degree
