"""``semaphone review``, and its page in headless Chromium."""

import pandas as pd
import pytest
from browser import chromium, find_chromium
from playwright.sync_api import expect

import semaphone as sp


@pytest.mark.slow
@pytest.mark.skipif(not find_chromium(), reason="Chromium is absent")
def test_tokens_ticked_by_keyboard_are_left_out_of_the_corpus(command, faulty, tmp_path):
    earlier = tmp_path / "earlier.csv"
    sp.read_corpus(faulty).tail(1)[["token_id"]].to_csv(earlier, index=False)
    done = command("review", faulty, "-o", tmp_path / "out", "--shown", 5, "--exclude", earlier)
    assert "4 of 72 recordings" in done.out
    assert "the sound comes 100 ms later" in done.out
    scores = pd.read_csv(tmp_path / "out/alignment.csv")
    assert scores.columns[:3].tolist() == ["token_id", "score", "flagged"]
    with chromium() as browser:
        page, faults = browser.new_page(), []
        address = (tmp_path / "out/review.html").as_uri()
        page.on("console", lambda message: faults.append(message.text))
        page.on("pageerror", faults.append)
        page.on("request", lambda x: x.url.startswith(("data:", address)) or faults.append(x.url))
        page.goto(address)
        assert page.evaluate("[...document.images].map((x) => x.naturalWidth)") == [520] * 9
        assert "=<b>\"ann'" in page.locator("td").all_text_contents()
        # Untick the second recording, pass the others and their examples, and tick two tokens.
        for key in ["j", "j", "x", *["ArrowDown"] * 7, "x", "j", "j", "k", "x"]:
            page.keyboard.press(key)
        for key, clip in (("Space", 0), ("a", 1)):
            page.keyboard.press(key)
            played = f"document.activeElement.querySelectorAll('audio')[{clip}].currentTime > 0"
            page.wait_for_function(played)
        fine = scores[~scores.flagged].token_id
        worst = sp.check_alignment(faulty, exclude=earlier).tokens.query("not flagged")
        worst = worst.nsmallest(2, "score").token_id.tolist()
        count = scores.flagged.sum() - scores.token_id.str.contains("02/utterance2").sum() + 3
        page.reload()
        expect(page.locator("#count")).to_have_text(f"{count} tokens to leave out")
        with page.expect_download() as saved:
            page.keyboard.press("s")
        assert saved.value.suggested_filename == "ids.csv"
        saved.value.save_as(tmp_path / "ids.csv")
        page.set_viewport_size({"width": 375, "height": 700})
        assert page.evaluate("document.documentElement.scrollWidth - innerWidth") <= 0
    assert faults == []
    kept = sp.load_corpus(faulty, exclude=tmp_path / "ids.csv")
    assert len(kept.excluded) == count
    assert len(kept.tokens) == len(fine) - 2 + scores.token_id.str.contains("02/utterance2").sum()
    assert not kept.tokens.token_id.isin(worst).any()
    assert "\n\"'=<b>" in (tmp_path / "ids.csv").read_text()


def test_a_review_replaces_only_its_own_files(corpus, tmp_path):
    few = sp.read_corpus(corpus, unit="phone").query("speaker == 'speaker01'")
    (tmp_path / "recordings.csv").write_text("recording,age\n")
    with pytest.raises(sp.InputError, match="no part of a review"):
        sp.review_corpus(few, tmp_path, shown=0)
    (tmp_path / "recordings.csv").rename(tmp_path / "ids.csv")
    assert len(sp.review_corpus(few, tmp_path, shown=0).tokens) > 6
    sp.review_corpus(few, tmp_path, words="Wait", shown=0)
    assert pd.read_csv(tmp_path / "alignment.csv").word.tolist() == ["wait"] * 6
    assert (tmp_path / "ids.csv").read_text() == "recording,age\n"
    with pytest.raises(sp.InputError, match="no token of 'wiat'"):
        sp.review_corpus(few, tmp_path, words=["wiat"])
