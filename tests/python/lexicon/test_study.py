import os
from itertools import product

import numpy as np
import pandas as pd
import pytest

import semaphone as sp
from semaphone.meaning.language_model import DEFAULT_MODEL

pytestmark = [pytest.mark.slow, pytest.mark.filterwarnings("ignore::semaphone.SemaphoneWarning")]

STEMS = ["".join(parts) for parts in product(["bl", "k", "pr", "gl"], "aiu", "ptk")]
INVENTED = [f"{onset}{rime}s" for onset in ("kl", "pl", "gr") for rime in ("ap", "it", "uk", "at")]
TOKENS = pd.DataFrame({"word": "kap", "duration": [0.1, 0.2, 0.3]})


def word_table():
    rows = [
        (stem + "s" * plural, stem, "PL" * plural, False) for stem in STEMS for plural in (0, 1)
    ]
    rows[3:3] = [(word, "", affix, True) for word in INVENTED for affix in ("", "PL")]
    return pd.DataFrame(rows, columns=["word", "base", "affix", "pseudoword"])


@pytest.fixture
def run(tmp_path):
    return lambda words, **options: sp.lexicon_study(
        words, tmp_path / "out", report=False, **options
    )


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    folder = tmp_path_factory.mktemp("lexicon")
    return sp.lexicon_study(word_table(), folder, add="alien", simulate=True, report=False)


def test_the_command_writes_measures_a_model_and_a_report(command, tmp_path):
    words = word_table().assign(note="=1+1", rank=7).replace({"word": {"klaps": "<script>"}})
    words.to_csv(tmp_path / "words.csv", index=False)
    out = tmp_path / "out"
    done = command(
        "lexicon", tmp_path / "words.csv", "-o", out, "--add", "alien,creature", "--simulate"
    )
    assert done.code == 0
    assert "72 real words" in done.out
    measures = pd.read_csv(out / "measures.csv")
    assert measures["word"].tolist() == words["word"].tolist()
    assert measures.loc[0, ["note", "given_rank", "rank"]].tolist() == ["'=1+1", 7, 1]
    again = sp.lexicon_measures(sp.read_lexicon(out / "model.npz"))
    np.testing.assert_allclose(
        again["nnc"], measures.sort_values("pseudoword", kind="stable")["nnc"]
    )
    page = (out / "report.html").read_text()
    assert "<td>&lt;script&gt;</td>" in page
    assert "Measures by affix" in page
    assert "meanings are simulated" in page


def test_plural_pseudowords_differ_from_singular_ones_by_the_plural_alone(study):
    lexicon = sp.read_lexicon(study.folder / "model.npz")
    singular, plural = lexicon.S[72::2], lexicon.S[73::2]
    vector = sp.simulate_vectors(["[PL]"], lexicon.S.shape[1]).to_numpy()
    np.testing.assert_allclose(plural - singular, vector.repeat(12, axis=0), atol=1e-9)
    tests = study.groups.groupby("measure").first()
    assert tests.loc["alc", ["words", "test", "n"]].tolist() == ["pseudowords", "signed-rank", 12]
    assert tests.loc["alc", "q_value"] < 0.01
    assert np.isnan(tests.loc["l1norm", "p_value"])


def test_a_table_as_a_spreadsheet_saves_it_gives_the_same_measures(run, study, tmp_path):
    messy = word_table().replace({"affix": {"": "NA", "PL": " pl"}, "pseudoword": {False: ""}})
    messy.columns = messy.columns.str.upper()
    text = "My words\n\n" + messy.to_csv(sep=";", index=False) + ";;;\n"
    (tmp_path / "words.csv").write_text(text, encoding="utf-8-sig")
    ours = run(tmp_path / "words.csv", add="alien", by="Affix")
    pd.testing.assert_frame_equal(ours.measures, study.measures)


@pytest.mark.parametrize(
    ("forms", "options", "cue"),
    [
        (["K AE T", "AY", "K AE P"], {}, "# K AE"),
        (["vo-co", "vo-cas", "cas"], {"separator": "-", "n": 2}, "vo cas"),
        (["kIt", "kit", "b#n"], {}, r"b\#n"),
    ],
)
def test_forms_of_phones_syllables_or_symbols(run, forms, options, cue):
    study = run(pd.DataFrame({"word": ["null", "NA", "nan"], "form": forms}), **options)
    assert cue in sp.read_lexicon(study.folder / "model.npz").cues.names
    assert study.measures["produced_correctly"].all()


def test_word_vectors_give_an_affix_its_mean_step_and_missing_words_are_counted(run, tmp_path):
    real = word_table().query("not pseudoword")
    vectors = sp.simulate_vectors([*real["word"][2:], "alien", "pl"], 30)
    vectors.to_csv(tmp_path / "vectors.txt", sep=" ", header=False)
    study = run(word_table(), vectors=tmp_path / "vectors.txt", add="ALIEN")
    assert study.excluded[["word", "reason"]].to_numpy().tolist() == [
        ["blap", "no vector"],
        ["blaps", "no vector"],
    ]
    assert "Left out 2 rows" in study.notes[0]
    S = sp.read_lexicon(study.folder / "model.npz").S
    np.testing.assert_allclose(S[:70], vectors[:70])
    np.testing.assert_allclose(S[71] - S[70], (S[1:70:2] - S[0:70:2]).mean(axis=0), atol=1e-9)


def test_sentences_are_parsed_into_the_tables_lexomes(run):
    rng = np.random.default_rng(0)
    parsed = [[*rng.choice(STEMS, 3), "[PL]", "alien"] for _ in range(400)]
    text = [f"{a.title()}s, {b} alien {c}." for a, b, c, *_ in parsed]
    study = run(word_table(), sentences=text, add="alien")
    real = word_table().query("not pseudoword")
    lexomes = [
        [base, "[PL]"] if affix else [base] for base, affix in real[["base", "affix"]].values
    ]
    expected = sp.lexome_sums(lexomes, sp.ndl_vectors(parsed))
    S = sp.read_lexicon(study.folder / "model.npz").S[:72]
    np.testing.assert_allclose(S @ S.T, expected @ expected.T)


def test_frequencies_and_held_out_words(run):
    words = word_table().query("not pseudoword").assign(frequency=np.arange(72) ** 2 + 1)
    study = run(words, use_frequency=True, held_out=0.1)
    assert study.accuracy["n_words"].tolist() == [72, 72, 7, 7]
    tokens = np.average(study.measures["understood"], weights=words["frequency"])
    assert study.accuracy["token_weighted"][0] == pytest.approx(tokens)
    assert sp.read_lexicon(study.folder / "model.npz").frequency[-1] == 71**2 + 1


@pytest.mark.parametrize(
    ("columns", "options", "cause"),
    [
        ({"pseudoword": "maybe"}, {}, "TRUE or FALSE"),
        ({"pseudoword": True}, {}, "two real words"),
        ({"frequency": "many"}, {}, "plain number"),
        ({}, {"use_frequency": True}, "no column 'frequency'"),
        ({}, {"form": "ipa"}, "no column 'ipa'"),
        ({}, {"algorithm": "best"}, "must be one of"),
        ({}, {"ridge": np.inf}, "finite number"),
        ({}, {"held_out": 10}, "between 0 and 1"),
        ({}, {"dimensions": 10**9}, "between 1 and 100,000"),
        ({}, {"max_paths": 10**10}, "between 1 and 1,000,000"),
        ({}, {"learning": "deep", "hidden": 10**9}, "between 1 and 20,000"),
        ({}, {"hidden": 10}, "not one of endstate learning"),
        ({}, {"treshold": 1}, "Did you mean threshold"),
        ({}, {"sound": "pitch"}, "--tokens"),
        ({}, {"response": "rt"}, "no column 'rt'"),
        ({}, {"dimensions": 2}, "cannot be told apart"),
        ({}, {"vectors": "absent.vec"}, "no such file"),
        ({}, {"vectors": "a", "model": "b"}, "only one of"),
        ({}, {"vectors": sp.simulate_vectors(STEMS, 9)}, "need '\\[PL\\]'"),
        ({}, {"durations": pd.DataFrame({"word": ["klaps"], "duration": 0.1})}, "several words"),
        ({}, {"durations": pd.DataFrame({"word": ["kap"], "duration": 120})}, "in seconds"),
        ({}, {"durations": pd.DataFrame(columns=["word", "duration"])}, "no rows"),
        ({}, {"durations": TOKENS.assign(affix="PL")}, "another affix"),
        ({}, {"durations": TOKENS.assign(speakingRate=["4.5", "3.1", "#DIV/0!"])}, "#DIV/0!"),
    ],
)
def test_a_mistake_is_named_and_nothing_is_written(run, tmp_path, columns, options, cause):
    with pytest.raises(sp.InputError, match=cause):
        run(word_table().assign(**columns), **options)
    assert not (tmp_path / "out/measures.csv").exists()


def test_a_language_models_vectors_are_standardized_over_the_words(run):
    words = pd.DataFrame({"word": ["cat", "dog", "walk", "run", "blue"]})
    S = sp.read_lexicon(run(words, model=DEFAULT_MODEL, device="cpu").folder / "model.npz").S
    raw = sp.contextual_embeddings(words.assign(context=""), device="cpu").astype(float)
    np.testing.assert_allclose(S, (raw - raw.mean(axis=0)) / raw.std(axis=0, ddof=1), atol=1e-3)


def test_a_form_that_r_wrote_as_missing_is_left_out_and_listed(run):
    study = run(pd.DataFrame({"word": ["NA", "cat", "dog"], "form": ["NA", "NA", "dQg"]}))
    assert study.measures["form"].tolist() == ["NA", "dQg"]
    assert study.excluded[["input_row", "reason"]].to_numpy().tolist() == [[2, "no word or form"]]


def test_a_table_of_tokens_counts_each_word_once(run, study):
    tokens = pd.concat([word_table()] * 3).assign(duration=np.arange(288))
    ours = run(tokens, add="alien", simulate=True)
    pd.testing.assert_frame_equal(ours.groups, study.groups)
    assert ours.excluded["reason"].tolist() == ["repeats a word"] * 192


def test_judilings_table_needs_no_options(run, shared):
    study = run(shared / "data/ldl/latin.csv")
    assert study.settings["lexomes"] == ["lexeme", "person", "number", "tense", "voice", "mood"]
    assert study.accuracy["strict"][0] == pytest.approx(666 / 672)
    assert study.accuracy["strict"][1] > 0.98


def test_a_pseudoword_without_a_known_cue_correlates_with_nothing(run):
    forms = [*STEMS, "zoo", "zoos", "blazoos"]
    study = run(pd.DataFrame({"word": forms, "pseudoword": [form not in STEMS for form in forms]}))
    empty = study.measures.set_index("word").loc[["zoo", "zoos"]]
    assert (empty["l2norm"] == 0).all()
    assert empty[["density", "nnc", "understood_as", "functional_load"]].isna().all(axis=None)
    assert "2 pseudowords, such as 'zoo', share no cue" in study.notes[0]


@pytest.fixture
def steps(run, capsys):
    """Run a study, and return it with the steps that were computed."""

    def run_and_list(words, **options):
        with sp.show_progress():
            study = run(words, **options)
        lines = capsys.readouterr().err.splitlines()
        kept = {line.partition(":")[0] for line in lines if "kept" in line}
        stages = {"Meanings", "Mappings", "Production", "Measures", "Tables"}
        return study, (stages | {"Held-out words"} if "held_out" in options else stages) - kept

    return run_and_list


def test_a_rerun_computes_only_what_changed_and_keeps_its_notes(steps):
    words, options = word_table().replace({"word": {"klaps": "zoo"}}), {"held_out": 0.1}
    first, _ = steps(words, max_paths=1, threshold=0.01, **options)
    again, computed = steps(words, max_paths=1, threshold=0.01, jobs=1, **options)
    assert not computed
    assert (again.notes, again.settings) == (first.notes, first.settings)
    assert "share no cue" in first.notes[0] and "met its cap" in first.notes[1]
    for name, table in first.tables.items():
        pd.testing.assert_frame_equal(again.tables[name], table)
    assert steps(words, **options)[1] == {"Production", "Measures", "Tables", "Held-out words"}
    assert steps(words.assign(note="new"), **options)[1] == {"Tables"}
    assert steps(words, reference="all", **options)[1] == {"Measures", "Tables"}


@pytest.mark.parametrize("source", ["vectors", "sentences"])
def test_an_edited_source_of_meanings_is_read_again(steps, tmp_path, source):
    words, file, studies = pd.DataFrame({"word": STEMS}), tmp_path / "source.txt", []
    for seed in (0, 1):
        rng = np.random.default_rng(seed)
        if source == "vectors":
            rows = np.column_stack([STEMS, rng.integers(10, size=(len(STEMS), 30))])
        else:
            rows = np.reshape(rng.permutation(STEMS * 50), (-1, 4))
        np.savetxt(file, rows, "%s")
        os.utime(file, (0, 0))
        studies.append(steps(words, **{source: file})[0])
        assert not steps(words, **{source: file})[1]
    assert not np.allclose(studies[0].measures["nnc"], studies[1].measures["nnc"])


@pytest.mark.usefixtures("two_threads")
def test_any_number_of_jobs_gives_the_same_measures(run, tmp_path):
    one = run(word_table(), dimensions=300, jobs=1)
    two = sp.lexicon_study(word_table(), tmp_path / "two", dimensions=300, jobs=2, report=False)
    pd.testing.assert_frame_equal(one.measures, two.measures, rtol=1e-9)


def test_another_word_column_mixed_cues_and_folds_from_the_shell(command, tmp_path):
    word_table().rename(columns={"word": "Ortho"}).to_csv(tmp_path / "words.csv", index=False)
    options = [
        "--word=ortho",
        "-n",
        "2,3",
        "--folds=5",
        "--produce-folds",
        "--algorithm=build_paths",
    ]
    done = command("lexicon", tmp_path / "words.csv", "-o", tmp_path / "out", *options)
    assert done.code == 0 and "of 72 cross-validated words" in done.out
    study = sp.read_study(tmp_path / "out")
    assert {"#b", "#bl"} < set(sp.read_lexicon(tmp_path / "out/model.npz").cues.names)
    results = pd.read_csv(tmp_path / "out/cross_validation.csv")
    assert results["word"].tolist() == word_table().query("not pseudoword")["word"].tolist()
    shares = study.accuracy.query("words == 'cross-validated words'")["strict"]
    assert shares.tolist() == results[["understood", "produced_correctly"]].mean().tolist()


def test_a_study_learns_deep_mappings(run):
    study = run(
        word_table(), learning="deep", hidden=[32, 16], epochs=3, validation=0, device="cpu"
    )
    layers = sp.read_lexicon(study.folder / "model.npz").ldl.layers_["production"]
    assert [layer.shape[1] for layer in layers] == [32, 16, study.settings["n_cues"]]
    assert "trained for 3 (comprehension)" in " ".join(sp.lexicon_page(study).findings)


def test_a_corpus_gets_the_measures_and_is_understood_from_its_sound(run, tmp_path):
    corpus = sp.simulate_corpus(tmp_path / "corpus")
    tokens = sp.read_corpus(corpus)
    words = tokens["word"].value_counts().index[:5].to_frame(index=False)
    study = run(words, tokens=corpus, sound="spectrogram")
    joined = sp.read_corpus(study.folder / "tokens.csv")
    assert joined["token_id"].tolist() == tokens["token_id"].tolist()
    expected = joined["word"].map(study.measures.set_index("word")["l1norm"])
    np.testing.assert_allclose(joined["l1norm"], expected)
    assert len(study.excluded) == expected.isna().sum() == len(tokens) - len(study.sound)
    assert study.sound_accuracy["strict"][0] > study.sound_accuracy["baseline"][0]
    assert "speakers that it has not heard" in " ".join(sp.lexicon_page(study).findings)
