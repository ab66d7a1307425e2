"""PyTorch, from 1.10 on."""

from executor_svc.worker.libraries.torch.adapter import TorchAdapter

ADAPTER = TorchAdapter
