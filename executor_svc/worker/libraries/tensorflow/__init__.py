"""TensorFlow, from 2.7 on."""

import os

# Read on import. Only fatal lines are wanted in a child's log.
os.environ["TF_CPP_MIN_LOG_LEVEL"] = "3"
os.environ["TF_FORCE_GPU_ALLOW_GROWTH"] = "true"
os.environ["KERAS_HOME"] = os.getcwd()

from executor_svc.worker.libraries.tensorflow.adapter import TensorFlowAdapter

ADAPTER = TensorFlowAdapter
