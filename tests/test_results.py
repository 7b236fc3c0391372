"""The results as objects, and the options that are not about the data."""

import io
import math
import pickle
from dataclasses import FrozenInstanceError

import fastsubsets as fs
import numpy as np
import pandas as pd
import pytest
from r_results import assert_close, assert_prints, frame

STATE = fs.datasets.state()
FORMULA = "Life.Exp ~ ."
MAKERS = [fs.lm, fs.best_subsets, fs.select, fs.step, fs.step_p]
every_result = pytest.mark.parametrize("make", MAKERS)


@pytest.mark.parametrize("make", [*MAKERS, fs.all_subsets])
def test_the_ways_to_pass_data_agree(make):
    X, y = STATE.drop(columns="Life.Exp"), STATE["Life.Exp"]
    results = [make(FORMULA, STATE), make(FORMULA, data=STATE), make(X, y), make(X, y=y)]
    tables = [r if make is fs.all_subsets else r.to_frame() for r in results]
    for table in tables[1:]:
        pd.testing.assert_frame_equal(table, tables[0])
    with pytest.raises(ValueError, match="either a formula and data, or X and y"):
        make(FORMULA, STATE, y=y)


@every_result
def test_pickles(make):
    result = make(FORMULA, STATE)
    text = str(result.summary())
    copy = pickle.loads(pickle.dumps(result))
    assert (str(copy.summary()), repr(copy)) == (text, repr(result))


@every_result
def test_is_immutable(make):
    result = make(FORMULA, STATE)
    for name in ("rss", "models", "model", "new"):
        with pytest.raises(FrozenInstanceError):
            setattr(result, name, 0)


def test_arrays_are_read_only():
    model = fs.lm(FORMULA, STATE)
    rows = ["fitted", "residuals", "leverage", "std_residuals", "cooks_distance"]
    for name in ["coef", "std_err", "t_values", "p_values", *rows]:
        assert not getattr(model, name).flags.writeable


@every_result
def test_later_changes_to_the_callers_arrays_do_not_matter(make):
    X, y = STATE.drop(columns="Life.Exp").to_numpy(copy=True), STATE["Life.Exp"].to_numpy(copy=True)
    result, want = make(X, y), str(make(X, y).summary())
    X[:], y[:] = 0, 1
    assert str(result.summary()) == want


@every_result
def test_names_stay_text(make):
    name = r"<script>$\bad{$"
    data = STATE.rename(columns={"Murder": name})
    result = make(data.drop(columns="Life.Exp"), data["Life.Exp"])
    for html in (result._repr_html_(), result.summary()._repr_html_()):
        assert "&lt;script&gt;" in html
        assert "<script>" not in html
    ax = result.plot(kind="terms") if make is fs.best_subsets else result.plot()
    ax.figure.savefig(io.BytesIO(), dpi=20)


@every_result
def test_every_summary_counts_the_missing_rows(make):
    with pytest.warns(UserWarning, match="Ozone"):
        result = make("Ozone ~ .", frame("air"))
    assert "42 observations deleted due to missingness" in str(result.summary())


@every_result
def test_the_summary_of_a_selected_model_says_so(make):
    result = make(FORMULA, STATE)
    text = str((result.best() if make is fs.best_subsets else result).summary())
    assert ("p-values ignore the selection" in text) == (make is not fs.lm)


@every_result
def test_without_the_rows_summaries_leave_out_what_needs_them(make):
    result = make(FORMULA, STATE, keep_rows=False)
    assert not any(word in str(result.summary()) for word in ("Median", "MAE"))
    pd.testing.assert_frame_equal(result.to_frame(), make(FORMULA, STATE).to_frame())


def test_what_needs_the_rows_says_so():
    model = fs.lm(FORMULA, STATE, keep_rows=False)
    for name in ["press", "pred_r2", "fitted", "residuals", "leverage", "cooks_distance"]:
        with pytest.raises(ValueError, match="keep_rows=False"):
            getattr(model, name)
    with pytest.raises(ValueError, match=r"PRESS.*keep_rows=False"):
        fs.select(FORMULA, STATE, criterion="press", keep_rows=False)
    assert "press" not in fs.all_subsets(FORMULA, STATE, keep_rows=False)


def test_predict_needs_only_the_chosen_columns_and_keeps_every_row():
    model = fs.best_subsets(FORMULA, STATE).model(2)
    new = STATE[["HS.Grad", "Murder"]].head(3).assign(Murder=[15.1, None, 7.8])
    want = np.where([True, False, True], model.fitted[:3], np.nan)
    assert_close(model.predict(new), want)
    assert list(model.predict(new, "confidence").index) == list(new.index)


def test_an_offset_is_part_of_the_fit():
    model = fs.lm("Life.Exp ~ Murder + offset(Frost / 100)", STATE)
    net = fs.lm(STATE[["Murder"]], STATE["Life.Exp"] - STATE["Frost"] / 100)
    assert_close(model.fitted, net.fitted + STATE["Frost"] / 100)
    assert_close(model.predict(STATE), model.fitted)


def test_a_huge_mean_costs_no_digits():
    X, y = STATE[["Frost", "Income"]], STATE["Life.Exp"]
    near, far = fs.lm(X, y), fs.lm(X + 1e9, y)
    assert_close(far.leverage, near.leverage, atol=1e-8)
    assert_close(far.predict(X + 1e9, "prediction"), near.predict(X, "prediction"))


def test_update_refits_on_the_same_rows():
    with pytest.warns(UserWarning, match="missing"):
        full = fs.lm("Ozone ~ Solar.R + Wind * Temp", frame("air"))
    smaller = full.update(drop=["Solar.R", "Wind"])
    assert_close(smaller.coef, fs.lm("Ozone ~ Temp + Wind:Temp", frame("air").dropna()).coef)
    assert_close(smaller.add1()["rss"]["Wind"], full.update(drop="Solar.R").rss)
    assert_close(smaller.update(add=["Wind", "Solar.R"]).rss, full.rss)
    with pytest.raises(ValueError, match="'Wind' is not in the model"):
        smaller.update(drop="Wind")


@pytest.mark.parametrize("weights", [None, "Population"])
def test_statsmodels_agrees(weights):
    model = fs.select(FORMULA, STATE, weights=weights).model
    theirs = model.to_statsmodels()
    assert tuple(theirs.params.index) == model.names
    assert_close([theirs.params, theirs.bse], [model.coef, model.std_err])
    assert_close([theirs.aic + 2, theirs.bic + math.log(50)], [model.aic, model.bic])
    assert_close([theirs.rsquared_adj, theirs.f_pvalue], [model.adj_r2, model.f_p_value], atol=0)


def test_olsrr_tables_hold_the_textbook_figures():
    path = fs.step_p(FORMULA, STATE)
    fit, y = path.model.to_statsmodels(), STATE["Life.Exp"]
    errors, variation = fit.get_influence().resid_press, 100 * fit.scale**0.5 / y.mean()
    beta, (lower, upper) = fit.params["Frost"], fit.conf_int().loc["Frost"]
    frost = [beta, fit.bse["Frost"], beta * STATE["Frost"].std() / y.std(), fit.tvalues["Frost"]]
    assert_prints(
        path.summary(),
        [
            f"R {fit.rsquared**0.5:.3f} RMSE {(fit.ssr / 50) ** 0.5:.3f}",
            f"Adj. R-Squared {fit.rsquared_adj:.3f} Coef. Var {variation:.3f}",
            f"Pred R-Squared {1 - errors @ errors / fit.centered_tss:.3f} AIC {fit.aic + 2:.3f}",
            f"Regression {fit.ess:.3f} 3 {fit.mse_model:.3f} {fit.fvalue:.3f} 0.0000",
            " ".join(
                ["Frost", *(f"{x:.3f}" for x in [*frost, fit.pvalues["Frost"], lower, upper])]
            ),
        ],
    )


def test_start_and_max_steps():
    path = fs.step(FORMULA, STATE, start=["Area"], include="Income", max_steps=1)
    assert (path.start.terms, path.model.size) == (("Income", "Area"), 3)
    assert path.stop_reason == "max_steps was reached"
    assert fs.step_p("Murder ~ Area * Frost", STATE, start="Area:Frost").start.size == 3


def test_plots_draw_the_numbers_of_the_table():
    fit, path = fs.best_subsets(FORMULA, STATE), fs.step(FORMULA, STATE)
    table = fit.to_frame(press=True)
    for measure in ["rss", "r2", "mse", "adj_r2", "aic", "aicc", "bic", "ebic", "press", "cp"]:
        line, best, *_ = fit.plot(measure).lines
        x = table["n_coef" if measure == "cp" else "size"]
        assert_close(line.get_xydata().T, [x, table[measure]])
        assert best.get_xdata() == x[7 if measure in ("rss", "r2") else 4]
    chart = fit.plot(kind="terms")
    filled = ~chart.images[0].get_array().mask[0]
    assert (
        tuple(np.array([t.get_text() for t in chart.get_xticklabels()])[filled]) == fit.best().terms
    )
    assert_close(path.plot("bic").lines[0].get_ydata(), path.to_frame()["bic"])
    model = path.model
    assert_close(model.plot().lines[0].get_xydata().T, [model.fitted, model.residuals])
    assert_close(model.plot("qq").lines[0].get_ydata(), np.sort(model.std_residuals))
    assert_close(model.plot("leverage").lines[0].get_xdata(), model.leverage)


def test_all_subsets_refuses_a_vast_table():
    X = np.random.default_rng(0).normal(size=(80, 41))
    with pytest.raises(ValueError, match="n_best"):
        fs.all_subsets(X[:, 1:], X[:, 0])
    assert len(fs.all_subsets(X[:, 1:], X[:, 0], max_size=2)) == 1 + 40 + 780


@pytest.mark.parametrize(
    ("entry", "options"),
    [
        (fs.best_subsets, {"method": "lasso"}),
        *[(fs.best_subsets, {"n_best": bad}) for bad in (0, 1.5, True, 10**9)],
        *[(fs.best_subsets, {"max_size": bad}) for bad in (-1, "3")],
        (fs.best_subsets, {"min_size": 8}),
        (fs.best_subsets, {"min_size": 3, "max_size": 2}),
        (fs.best_subsets, {"max_size": 1, "include": ["Area", "Frost"]}),
        *[(fs.select, {"criterion": bad}) for bad in ("r2", -1, math.nan, math.inf, None)],
        *[(fs.select, {option: -1}) for option in ("tolerance", "time_limit", "threads")],
        (fs.select, {"time_limit": math.nan}),
        (fs.step, {"criterion": "press"}),
        (fs.step, {"direction": "up"}),
        (fs.step, {"max_steps": -1}),
        (fs.step, {"start": ["Area"], "exclude": "Area"}),
        (fs.step_p, {"p_remove": 2}),
    ],
)
def test_a_bad_option_is_named(entry, options):
    with pytest.raises(ValueError, match=next(iter(options))):
        entry(FORMULA, STATE, **options)


def test_a_missing_model_is_explained():
    fit = fs.best_subsets(FORMULA, STATE, max_size=3)
    with pytest.raises(ValueError, match="sizes 0 to 3"):
        fit.model(4)
    with pytest.raises(ValueError, match="n_best"):
        fit.model(2, rank=2)


@pytest.mark.parametrize("hierarchy", [True, False, "interactions"])
def test_term_tests_are_those_of_lm_whatever_the_search(hierarchy):
    formula = "Life.Exp ~ Murder * Frost + I(Area^2) + Area"
    fit = fs.best_subsets(formula, STATE, hierarchy=hierarchy)
    assert set(fit.model(5).drop1().index) == {"I(Area^2)", "Area", "Murder:Frost"}
    assert set(fit.model(0).add1().index) == {"Murder", "Frost", "I(Area^2)", "Area"}


def test_a_models_formula_fits_it_again():
    names = {"Life.Exp": "life span", "HS.Grad": "a+b", "Frost": "1"}
    data = STATE.rename(columns=names)
    model = fs.lm("`life span` ~ `a+b` * `1` + log(`1` + 1)", data)
    assert model.formula == "`life span` ~ `a+b` + `1` + log(`1` + 1) + `a+b`:`1`"
    for each in (model, fs.lm(data[["a+b", "1"]], data["life span"])):
        assert_close(fs.lm(each.formula, data).coef, each.coef)


def test_a_response_left_among_the_columns_is_pointed_out():
    with pytest.warns(UserWarning, match="'Murder' is also a column of X"):
        fs.select(STATE, STATE["Murder"])


def test_a_negated_power_needs_its_base():
    table = fs.all_subsets("Life.Exp ~ Frost + I(-Frost^2)", STATE)
    assert table["terms"].tolist() == [(), ("Frost",), ("Frost", "I(-Frost^2)")]


def test_the_residuals_of_few_rows_fold_as_in_r():
    lines = str(fs.lm(FORMULA, STATE[:13]).summary()).splitlines()
    start = lines.index("Residuals:")
    assert lines[start + 1].split() + lines[start + 3].split() == [str(i + 1) for i in range(13)]
    assert max(map(len, lines)) <= 80


def test_bad_arguments_of_a_model_are_named():
    model = fs.lm(FORMULA, STATE)
    with pytest.raises(ValueError, match="penalty must be a number"):
        model.extract_aic("bic")
    with pytest.raises(ValueError, match="weights must be positive"):
        model.predict(STATE, "prediction", weights="Area")
