"""Three ways to bound a model's true error, from the loosest to the tightest, on the bundled breast cancer data."""

from sklearn.datasets import load_breast_cancer
from sklearn.model_selection import train_test_split
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

import boundkit as bk

X_all, y_all = load_breast_cancer(return_X_y=True)
X, X_test, y, y_test = train_test_split(X_all, y_all, test_size=0.3, random_state=0)
model = make_pipeline(StandardScaler(), SVC()).fit(X, y)

print(bk.certify(model, X, y).answer())
print(bk.certify(model, X, y, X_unlabeled=X_test).answer())
certificate = bk.certify(model, X, y, X_test, y_test)
print(certificate)
certificate.plot().figure.savefig("certificate.png")

# If you control training, let boundkit make the split. It keeps exactly the model that it certified.
certified = bk.CertifiedClassifier(model).fit(X_all, y_all)
print(certified.certificate_.answer())
