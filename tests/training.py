import lightning as L


def trainer(**options):
    quiet = {
        "accelerator": "cpu",
        "logger": False,
        "enable_checkpointing": False,
        "enable_progress_bar": False,
        "enable_model_summary": False,
        "num_sanity_val_steps": 0,
    }
    return L.Trainer(**quiet | options)


def millions(module):
    return sum(parameter.numel() for parameter in module.parameters()) / 1e6
