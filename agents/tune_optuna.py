"""Tune two fields with Optuna, which prunes the trials that lag. Needs `pip install optuna`."""

import optuna

from coev import CoevConfig, Update, train


def objective(trial: optuna.Trial, steps: int = 200_000) -> float:
    def prune(update: Update) -> None:
        if "curve_win_rate" in update.metrics:
            trial.report(update.metrics["curve_win_rate"], update.steps)
            if trial.should_prune():
                raise optuna.TrialPruned

    rate = trial.suggest_float("learning_rate", 1e-4, 3e-2, log=True)
    entropy = trial.suggest_float("ent_coef", 1e-4, 0.1, log=True)
    config = CoevConfig(total_steps=steps, learning_rate=rate, ent_coef=entropy)
    result = train(config, callbacks=[prune], progress=False)
    return result.curve[-1].win_rate  # On the selection deals, so that the final grade chooses nothing.


if __name__ == "__main__":
    study = optuna.create_study(direction="maximize", pruner=optuna.pruners.MedianPruner())
    study.optimize(objective, n_trials=20)
    print(study.best_params)
