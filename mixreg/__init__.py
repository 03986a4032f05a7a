"""Cluster analysis and model-based classification with R's numbers, many times faster.

Importing this package loads no numerical library: estimators come from the registry on first use.
"""

from typing import TYPE_CHECKING

from mixreg import registry as registry
from mixreg.descriptions.command import Command as Command
from mixreg.descriptions.covariance import CovarianceModel as CovarianceModel
from mixreg.descriptions.example import Example as Example
from mixreg.descriptions.example import Expected as Expected
from mixreg.descriptions.family import Family as Family
from mixreg.descriptions.method import Method as Method
from mixreg.descriptions.pairwise import Linkage as Linkage
from mixreg.descriptions.pairwise import Metric as Metric
from mixreg.descriptions.schema import Schema as Schema
from mixreg.descriptions.twin import Case as Case
from mixreg.descriptions.twin import Field as Field
from mixreg.descriptions.twin import RTwin as RTwin
from mixreg.errors import InputError as InputError
from mixreg.errors import MixregError as MixregError
from mixreg.errors import PluginError as PluginError
from mixreg.hookspecs import hookimpl as hookimpl
from mixreg.references import resolve as _resolve

_LAZY = {
    "Clusterer": "mixreg.base:Clusterer",
    "DistanceClusterer": "mixreg.distances.clusterer:DistanceClusterer",
    "Estimator": "mixreg.base:Estimator",
    "RRandom": "mixreg.rrandom:RRandom",
    "Summary": "mixreg.summary:Summary",
    "datasets": "mixreg.datasets",
    "read_table": "mixreg.tables:read_table",
    "keep_missing_codes": "mixreg.data.missing_codes:keep_missing_codes",
    "Classifier": "mixreg.classification.classifier:Classifier",
    "cross_validate": "mixreg.classification.validation:cross_validate",
    "validate_on_test": "mixreg.classification.validation:validate_on_test",
    "Validation": "mixreg.classification.result:Validation",
    "adjusted_rand": "mixreg.assessment.indices:adjusted_rand",
    "calinski_harabasz": "mixreg.assessment.indices:calinski_harabasz",
    "cross_table": "mixreg.assessment.indices:cross_table",
    "silhouette": "mixreg.assessment.indices:silhouette",
    "assess": "mixreg.assessment.overview:assess",
    "compare": "mixreg.assessment.comparison:compare",
    "elbow": "mixreg.assessment.choosing_k:elbow",
    "gap_statistic": "mixreg.assessment.choosing_k:gap_statistic",
    "profiles": "mixreg.assessment.profiles:profiles",
    "stability": "mixreg.assessment.resampling:stability",
    "name_classes": "mixreg.class_names:name_classes",
    "write_report": "mixreg.report.page:write_report",
    "load": "mixreg.storage.model_file:load",
    "save": "mixreg.storage.model_file:save",
    "check_plugin": "mixreg.kit.contract:check_plugin",
    "reproduce": "mixreg.examples.rerun:reproduce",
    "from_r": "mixreg.r_bridge:from_r",
    "RObject": "mixreg.r_objects:RObject",
}

if TYPE_CHECKING:
    from mixreg import datasets as datasets
    from mixreg.assessment.choosing_k import elbow as elbow
    from mixreg.assessment.choosing_k import gap_statistic as gap_statistic
    from mixreg.assessment.comparison import compare as compare
    from mixreg.assessment.indices import adjusted_rand as adjusted_rand
    from mixreg.assessment.indices import calinski_harabasz as calinski_harabasz
    from mixreg.assessment.indices import cross_table as cross_table
    from mixreg.assessment.indices import silhouette as silhouette
    from mixreg.assessment.overview import assess as assess
    from mixreg.assessment.profiles import profiles as profiles
    from mixreg.assessment.resampling import stability as stability
    from mixreg.base import Clusterer as Clusterer
    from mixreg.base import Estimator as Estimator
    from mixreg.class_names import name_classes as name_classes
    from mixreg.classification.classifier import Classifier as Classifier
    from mixreg.classification.result import Validation as Validation
    from mixreg.classification.validation import cross_validate as cross_validate
    from mixreg.classification.validation import validate_on_test as validate_on_test
    from mixreg.data.missing_codes import keep_missing_codes as keep_missing_codes
    from mixreg.distances.clusterer import DistanceClusterer as DistanceClusterer
    from mixreg.examples.rerun import reproduce as reproduce
    from mixreg.kit.contract import check_plugin as check_plugin
    from mixreg.r_bridge import from_r as from_r
    from mixreg.r_objects import RObject as RObject
    from mixreg.report.page import write_report as write_report
    from mixreg.rrandom import RRandom as RRandom
    from mixreg.storage.model_file import load as load
    from mixreg.storage.model_file import save as save
    from mixreg.summary import Summary as Summary
    from mixreg.tables import read_table as read_table
    from mixreg_classify.knn import KNN as KNN
    from mixreg_classify.lda import LDA as LDA
    from mixreg_classify.mahalanobis import Mahalanobis as Mahalanobis
    from mixreg_classify.mclust_da import MclustDA as MclustDA
    from mixreg_classify.mclust_ssc import MclustSSC as MclustSSC
    from mixreg_classify.qda import QDA as QDA
    from mixreg_classify.simca import SIMCA as SIMCA
    from mixreg_density.bayesian import BayesianMixture as BayesianMixture
    from mixreg_density.density import DensityMclust as DensityMclust
    from mixreg_density.modal import ModalClust as ModalClust
    from mixreg_density.regions import DBSCAN as DBSCAN
    from mixreg_density.regions import HDBSCAN as HDBSCAN
    from mixreg_density.regions import MeanShift as MeanShift
    from mixreg_families.estimator import Mixture as Mixture
    from mixreg_families.latent_profile import LatentProfile as LatentProfile
    from mixreg_gmm.estimator import Mclust as Mclust
    from mixreg_growth.estimator import GrowthMixture as GrowthMixture
    from mixreg_hclust.diana import Diana as Diana
    from mixreg_hclust.genie import Genie as Genie
    from mixreg_hclust.hclust import HClust as HClust
    from mixreg_kmeans.estimator import KMeans as KMeans
    from mixreg_lca.latent_class import LatentClass as LatentClass
    from mixreg_lca.latent_transition import LatentTransition as LatentTransition
    from mixreg_medoids.estimators import CLARA as CLARA
    from mixreg_medoids.estimators import PAM as PAM
    from mixreg_regression.estimator import RegressionMixture as RegressionMixture

    __version__: str
else:
    # Hidden from type checkers, so that they flag a misspelt name.
    def __getattr__(name):
        if name == "__version__":
            return _resolve("importlib.metadata:version")("mixreg")
        if name in _LAZY:
            return _resolve(_LAZY[name])
        # Estimators have capitals. Other names, such as a submodule's, must not load the plugins.
        if name != name.lower() and name in registry.methods:
            method = registry.methods[name]
            if method.name == name:
                return _resolve(method.estimator)
        raise AttributeError(f"module 'mixreg' has no attribute {name!r}")

    def __dir__():
        return sorted({*globals(), *_LAZY, *(method.name for method in registry.methods)})
