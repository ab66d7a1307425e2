"""An optimizer moves its parameters alike in each implementation, and after it is restored."""

from __future__ import annotations

import copy
from typing import Any

import torch

from executor_svc.worker.run.law import Argument, Laws
from executor_svc.worker.studies import draws
from executor_svc.worker.studies.draws import named, normal, options

laws = Laws(draws.REAL)
_DECAY, _FLAG = (0, 0.1), (False, True)
_COMMON = {"lr": 0.05, "weight_decay": _DECAY, "maximize": _FLAG}
_BETAS = ([0.9, 0.999], [0.5, 0.7], [0.0, 0.9])
_OPTIMIZERS: dict[str, dict[str, Argument]] = {
    "SGD": {"momentum": (0, 0.9), "dampening": (0, 0.3), "nesterov": _FLAG},
    "Adam": {"betas": _BETAS, "amsgrad": _FLAG, "eps": (1e-8, 0.1)},
    "AdamW": {"betas": _BETAS, "amsgrad": _FLAG, "eps": (1e-8, 0.1)},
    "Adagrad": {"lr_decay": _DECAY, "initial_accumulator_value": (0, 0.5), "eps": (1e-10, 0.1)},
    "Adadelta": {"rho": (0.9, 0.3), "eps": (1e-6, 0.1)},
    "Adamax": {"betas": _BETAS, "eps": (1e-8, 0.1)},
    "NAdam": {"betas": _BETAS, "momentum_decay": (4e-3, 0.5), "decoupled_weight_decay": _FLAG},
    "RAdam": {"betas": _BETAS, "decoupled_weight_decay": _FLAG, "eps": (1e-8, 0.1)},
    "RMSprop": {"momentum": (0, 0.9), "centered": _FLAG, "alpha": (0.99, 0.5)},
    "ASGD": {"lambd": (1e-4, 0.5), "t0": (1e6, 2)},
    "Adafactor": {"beta2_decay": (-0.8, -0.3), "d": (1.0, 3.0)},
    "Rprop": {"etas": ([0.5, 1.2], [0.1, 2.0]), "weight_decay": None},
}
_EACH_DTYPE = (*draws.REAL, "bfloat16", "float16")
_FUSED = ("SGD", "Adam", "AdamW", "Adagrad")


def switch(kind: Any, settings: Any, flag: str, start: Any, gradients: Any) -> Any:
    results = []
    for is_on in (True, False):
        weight, bias = start.clone().requires_grad_(), start[0].clone().requires_grad_()
        optimizer = kind([weight, bias], **{"foreach": False, **settings, flag: is_on})
        for gradient in gradients:
            weight.grad, bias.grad = gradient.clone(), gradient[0].clone()
            optimizer.step()
        results.append(torch.cat([weight - start, (bias - start[0])[None]]).detach())
    return results[0], results[1]


def layouts(kind: Any, settings: Any, flag: str, start: Any, gradients: Any) -> Any:
    results = []
    for weight in (start.T.contiguous().T.clone(), start.clone()):
        optimizer = kind([weight.requires_grad_()], **{**settings, flag: True})
        for gradient in gradients:
            weight.grad = gradient.clone()
            optimizer.step()
        results.append(weight.detach() - start)
    return results[0], results[1]


def resumed(kind: Any, settings: Any, start: Any, gradients: Any) -> Any:
    results = []
    for restarts in (True, False):
        weight = start.clone().requires_grad_()
        optimizer = kind([weight], **settings)
        for gradient in gradients:
            if restarts:
                saved, optimizer = copy.deepcopy(optimizer.state_dict()), kind([weight], lr=1.0)
                optimizer.load_state_dict(saved)
            weight.grad = gradient.clone()
            optimizer.step()
        results.append(weight.detach() - start)
    return results[0], results[1]


def maximizes(kind: Any, settings: Any, start: Any, gradients: Any) -> Any:
    results = []
    for sign in (-1, 1):
        weight = start.clone().requires_grad_()
        optimizer = kind([weight], **{**settings, "maximize": sign < 0})
        for gradient in gradients:
            weight.grad = sign * gradient
            optimizer.step()
        results.append(weight.detach() - start)
    return results[0], results[1]


def complex_as_real(kind: Any, settings: Any, start: Any, gradients: Any) -> Any:
    results = []
    for view in (torch.view_as_complex, torch.clone):
        weight = view(start.clone()).requires_grad_()
        optimizer = kind([weight], **settings)
        for gradient in gradients:
            weight.grad = view(gradient.clone())
            optimizer.step()
        results.append(weight.detach())
    return torch.view_as_real(results[0]) - start, results[1] - start


def tensor_lr(kind: Any, settings: Any, start: Any, gradients: Any) -> Any:
    results = []
    for lr in (torch.tensor(0.05, dtype=start.dtype), 0.05):
        weight = start.clone().requires_grad_()
        optimizer = kind([weight], **{**settings, "lr": lr})
        for gradient in gradients:
            weight.grad = gradient.clone()
            optimizer.step()
        results.append(weight.detach() - start)
    return results[0], results[1]


for _name, _own in _OPTIMIZERS.items():
    _api = f"torch.optim.{_name}"
    _given = {key: how for key, how in {**_COMMON, **_own}.items() if how is not None}
    _steps: dict[str, Any] = {"kind": named(_api), "settings": options(**_given, foreach=_FLAG)}
    _steps |= {"start": normal("m n"), "gradients": normal("7 m n")}
    _alone = {**_steps, "settings": options(**_given)}
    for _flag in ("foreach", "fused")[: 1 + (_name in _FUSED)]:
        laws.add(
            _api,
            f"{_flag}=True takes other steps",
            _EACH_DTYPE,
            variant=_flag,
            **_alone,
            flag=_flag,
        )(switch)
        _breach = f"{_flag}=True takes other steps for a transposed parameter"
        laws.add(_api, _breach, variant=_flag, cause=f"{_flag} layout", **_alone, flag=_flag)(
            layouts
        )
    laws.add(_api, "it takes other steps after load_state_dict", **_steps)(resumed)
    laws.add(_api, "maximize=True differs from a negated gradient", **_steps)(maximizes)
    laws.add(_api, "a tensor as `lr` gives other steps", **_steps)(tensor_lr)
    _pairs = {**_steps, "start": normal("n 2"), "gradients": normal("7 n 2")}
    laws.add(_api, "a complex parameter moves unlike its two parts", **_pairs)(complex_as_real)


def restored(kind: Any, settings: Any) -> Any:
    rates = []
    for restarts in (True, False):
        optimizer = torch.optim.SGD([torch.zeros(1)], lr=0.5, momentum=0.9)
        scheduler = kind(optimizer, **settings)
        for step in range(12):
            if restarts and step == 5:
                saved = copy.deepcopy((optimizer.state_dict(), scheduler.state_dict()))
                optimizer = torch.optim.SGD([torch.zeros(1)], lr=0.5, momentum=0.9)
                scheduler = kind(optimizer, **settings)
                optimizer.load_state_dict(saved[0])
                scheduler.load_state_dict(saved[1])
            optimizer.step()
            scheduler.step()
            rates.append(optimizer.param_groups[0]["lr"])
    return torch.tensor(rates[:12]), torch.tensor(rates[12:])


def last_epoch(kind: Any, settings: Any) -> Any:
    rates = []
    for restarts in (True, False):
        optimizer = torch.optim.SGD([torch.zeros(1)], lr=0.5, momentum=0.9)
        scheduler = kind(optimizer, **settings)
        for step in range(12):
            optimizer.step()
            scheduler.step()
            if restarts and step == 5:
                scheduler = kind(optimizer, **settings, last_epoch=step)
            rates.append(optimizer.param_groups[0]["lr"])
    return torch.tensor(rates[:12]), torch.tensor(rates[12:])


def closed_form(kind: Any, settings: Any) -> Any:
    rates = []
    for is_given_the_epoch in (True, False):
        optimizer = torch.optim.SGD([torch.zeros(1)], lr=0.5, momentum=0.9)
        scheduler = kind(optimizer, **settings)
        for epoch in range(1, 13):
            optimizer.step()
            scheduler.step(epoch if is_given_the_epoch else None)
            rates.append(optimizer.param_groups[0]["lr"])
    return torch.tensor(rates[:12]), torch.tensor(rates[12:])


def in_sequence(kind: Any, settings: Any) -> Any:
    rates = []
    for waits in (3, 0):
        optimizer = torch.optim.SGD([torch.zeros(1)], lr=0.5, momentum=0.9)
        first = torch.optim.lr_scheduler.ConstantLR(optimizer, factor=1.0)
        scheduler = kind(optimizer, **settings)
        if waits:
            scheduler = torch.optim.lr_scheduler.SequentialLR(
                optimizer, [first, scheduler], [waits]
            )
        for step in range(waits + 9):
            optimizer.step()
            scheduler.step()
            rates += [optimizer.param_groups[0]["lr"]] * (step >= waits)
    return torch.tensor(rates[:9]), torch.tensor(rates[9:])


def combined(kind: Any, settings: Any, resumed_by: str, restart: int) -> Any:
    rates, schedulers = [], torch.optim.lr_scheduler
    for restarts in (True, False):
        optimizer = torch.optim.SGD([torch.zeros(1)], lr=0.5)
        parts = lambda o: [schedulers.LinearLR(o, total_iters=3), schedulers.StepLR(o, 2, 0.5)]
        scheduler = kind(optimizer=optimizer, schedulers=parts(optimizer), **settings)
        for step in range(12):
            optimizer.step()
            scheduler.step()
            if restarts and step == restart:
                saved = copy.deepcopy((optimizer.state_dict(), scheduler.state_dict()))
                optimizer = torch.optim.SGD([torch.zeros(1)], lr=0.5)
                epoch = {"last_epoch": step} if resumed_by == "last_epoch" else {}
                scheduler = kind(
                    optimizer=optimizer, schedulers=parts(optimizer), **settings, **epoch
                )
                if resumed_by == "state_dict":
                    optimizer.load_state_dict(saved[0])
                    scheduler.load_state_dict(saved[1])
            rates.append(optimizer.param_groups[0]["lr"])
    return torch.tensor(rates[:12]), torch.tensor(rates[12:])


for _name, _needed, _ways in (
    ("SequentialLR", {"milestones": [3]}, ("state_dict", "last_epoch")),
    ("ChainedScheduler", {}, ("state_dict",)),
):
    _api = f"torch.optim.lr_scheduler.{_name}"
    laws.add(
        _api,
        "it gives other rates when resumed",
        ("float32",),
        kind=named(_api),
        settings=options(**_needed),
        resumed_by=_ways,
        restart=(5, 1, 2),
    )(combined)

_SCHEDULERS: dict[str, dict[str, Argument]] = {
    "StepLR": {"step_size": (2, 1, 5), "gamma": 0.5},
    "MultiStepLR": {"milestones": ([2, 6], [0, 3], [4, 4]), "gamma": 0.5},
    "ConstantLR": {"factor": 0.5, "total_iters": (4, 1, 9)},
    "LinearLR": {"start_factor": 0.2, "end_factor": (1.0, 0.1), "total_iters": (4, 1, 9)},
    "ExponentialLR": {"gamma": 0.8},
    "PolynomialLR": {"total_iters": (9, 3), "power": (1.0, 2.0)},
    "CosineAnnealingLR": {"T_max": (20, 5, 1), "eta_min": (0.0, 0.1)},
    "CosineAnnealingWarmRestarts": {"T_0": (4, 1), "T_mult": (1, 2, 3), "eta_min": (0.0, 0.1)},
    "CyclicLR": {
        "base_lr": 0.5,
        "max_lr": 1.0,
        "step_size_up": 2,
        "mode": ("triangular", "triangular2", "exp_range"),
        "gamma": 0.9,
    },
    "OneCycleLR": {
        "max_lr": 1.0,
        "total_steps": 14,
        "three_phase": _FLAG,
        "anneal_strategy": ("cos", "linear"),
    },
}
for _name, _own in _SCHEDULERS.items():
    _api = f"torch.optim.lr_scheduler.{_name}"
    _steps = {"kind": named(_api), "settings": options(**_own), "dtypes": ("float32",)}
    laws.add(_api, "it gives other rates after load_state_dict", **_steps)(restored)
    laws.add(
        _api, "it gives other rates when resumed by `last_epoch`", cause="last_epoch", **_steps
    )(last_epoch)
    laws.add(_api, "step(epoch) gives other rates than step()", **_steps)(closed_form)
    laws.add(_api, "it gives other rates inside SequentialLR", **_steps)(in_sequence)
