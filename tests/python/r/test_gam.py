import json
import subprocess

import numpy as np
import pandas as pd
import pytest

import semaphone as sp
from semaphone.r.requirements import find_r
from semaphone.results.folder import results_folder
from semaphone.results.study import Study

pytestmark = pytest.mark.slow

# The long table is built here, apart from the package's own.
BAM = """
long <- arrow::read_ipc_file("long.arrow")
controls <- ~ . + s(duration) + pause_after
full <- mgcv::bam(update(y ~ te(step, band) + te(step, band, by = b), controls), data = long)
null <- mgcv::bam(update(y ~ b + te(step, band), controls), data = long)
cells <- transform(long[long$token == 0, ], b = 1)
term <- predict(full, cells, type = "terms", terms = "te(step,band):b", se.fit = TRUE)
result <- list(difference = c(term$fit), se = c(term$se.fit), aic = c(AIC(full), AIC(null)))
"""

READ = """
fit <- readRDS("out/models/pair.rds")
result <- list(aic = AIC(fit), n = summary(fit$model)$n, cell = fit$difference[2, 3])
study <- semaphone::read_study("out")
result <- c(result, list(
  value = study$form[5, 2, 3], levels = levels(study$tokens$word), names = names(study$tokens),
  missing = sum(is.na(study$tokens$note)), offset = study$tokens$offset[1],
  seed = study$settings$seed,
  delta_aic = semaphone::study_gam(study, c("\\u0292a", "\\u0283a"))$delta_aic,
  python = !is.null(semaphone:::session$console)
))
"""


def run_r(code, folder):
    (folder / "script.R").write_text(code + "cat(jsonlite::toJSON(result, digits = NA))")
    command = [find_r(), "--no-echo", "--no-restore", "--file=script.R"]
    return json.loads(subprocess.check_output(command, cwd=folder))


@pytest.fixture(scope="module")
def pair():
    rng = np.random.default_rng(0)
    tokens = pd.DataFrame(
        {
            "word": rng.choice(["ʃa", "ʒa"], 44),
            "duration": rng.uniform(0.1, 0.5, 44),
            "pause_after": rng.random(44) < 0.4,
        }
    )
    band, step = np.ogrid[0:1:9j, 0:1:25j]
    bump = 5 * np.exp(-((band - 0.3) ** 2 + (step - 0.6) ** 2) / 0.1)
    form = 10 * np.sin(3 * band + 2 * step) + rng.normal(-40, 3, (44, 9, 25))
    form += np.multiply.outer(tokens["word"].eq("ʒa").to_numpy(), bump)
    form += 3 * np.log(tokens["duration"].to_numpy())[:, None, None]
    return form.astype("float32"), tokens


def test_surface_errors_and_aic_are_those_of_bam(pair, tmp_path):
    form, tokens = pair
    token, band, step = np.indices(form.shape).reshape(3, -1)
    long = tokens.assign(b=tokens["word"].eq("ʒa") * 1.0).iloc[token].reset_index(drop=True)
    long.assign(y=form.ravel(), token=token, band=band, step=step).to_feather(
        tmp_path / "long.arrow"
    )
    expected = run_r(BAM, tmp_path)
    gam = sp.difference_gam(form, tokens)
    np.testing.assert_allclose(gam.difference.ravel(), expected["difference"], atol=0.002)
    np.testing.assert_allclose(gam.standard_error.ravel(), expected["se"], rtol=0.002)
    np.testing.assert_allclose([gam.aic, gam.null_aic], expected["aic"], atol=0.2, rtol=0)
    assert gam.delta_aic == pytest.approx(expected["aic"][1] - expected["aic"][0], abs=0.2)


@pytest.mark.parametrize(
    ("column", "levels"),
    [
        (lambda second: second, (False, True)),
        (lambda second: np.where(second, 9, 10), (9, 10)),
        (lambda second: np.where(second, "Z", "a"), ("Z", "a")),
        (lambda second: pd.Categorical(np.where(second, "x", "y"), list("zyx")), ("y", "x")),
    ],
)
def test_any_column_of_two_values_gives_b_minus_a(pair, column, levels):
    form, tokens = pair
    tokens = tokens.assign(**{"the group": column(tokens["word"] == "ʒa")})
    gam = sp.difference_gam(form[:, 2:3], tokens, by="the group", covariates=[])
    a, b = (form[tokens["the group"] == level, 2].mean(axis=0) for level in levels)
    assert gam.levels == levels
    np.testing.assert_allclose(gam.means[:, 0], [a, b], rtol=1e-5)
    assert gam.difference.mean() == pytest.approx((b - a).mean(), abs=0.1)


def test_options_reach_r(pair):
    gam = sp.difference_gam(*pair, covariates=["duration"], k={"time": 7, "covariate": 4})
    assert gam.formula.endswith("by = second, k = c(7, 5)) + s(duration, k = 4)")
    formula = "value ~ te(time, band) + te(time, band, by = second)"
    independent = sp.difference_gam(*pair, formula=formula)
    correlated = sp.difference_gam(*pair, formula=formula, rho=0.5, discrete=True)
    assert correlated.standard_error.mean() > 1.3 * independent.standard_error.mean()
    with pytest.warns(sp.SemaphoneWarning, match="'f0' is not in"):
        assert len(sp.difference_gam(*pair, covariates=["f0"]).warnings) == 1


def test_a_failed_fit_leaves_the_earlier_file(pair, tmp_path):
    (tmp_path / "fit.rds").write_text("earlier")
    with pytest.raises(sp.InputError, match="two values, but has 44"):
        sp.difference_gam(*pair, by="duration", save=tmp_path / "fit.rds")
    assert [file.read_text() for file in tmp_path.iterdir()] == ["earlier"]


def test_a_study_and_its_models_load_in_r_without_python(pair, tmp_path):
    form, tokens = pair
    tokens = tokens.assign(word=pd.Categorical(tokens["word"], ["ʒa", "ʃa"]), offset=2**40 + 1)
    tokens = tokens.assign(note=["NA", None] * 22, **{"speech rate": 1.0})
    pairs = pd.DataFrame({"word_a": ["ʒa"], "word_b": ["ʃa"], "model": ["models/pair.rds"]})
    with results_folder(tmp_path / "out", "contrast") as folder:
        gam = sp.difference_gam(form, tokens, save=folder.staging / "models/pair.rds")
        settings = {"seed": 3, "limit": float("inf")}
        folder.save(Study("contrast", {"pairs": pairs, "tokens": tokens}, {"form": form}, settings))
    found = run_r(READ, tmp_path)
    assert found.pop("levels") == ["ʒa", "ʃa"]
    assert found.pop("names") == list(tokens)
    assert found.pop("offset") == [2**40 + 1]
    assert {name: value for name, (value,) in found.items()} == pytest.approx(
        {
            "aic": gam.aic,
            "delta_aic": gam.delta_aic,
            "n": form.size,
            "cell": gam.difference[1, 2],
            "value": form[4, 1, 2],
            "missing": 22,
            "seed": 3,
            "python": False,
        }
    )


def test_sorting_the_table_changes_no_surface(form, tokens):
    shuffled = sp.difference_gam(form, tokens.sample(frac=1, random_state=0))
    np.testing.assert_allclose(
        shuffled.difference, sp.difference_gam(form, tokens).difference, atol=0.01
    )
