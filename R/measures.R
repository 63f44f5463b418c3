#' Tables of tracks, and Pillai scores
#'
#' These functions run the Python side; see [setup_python()].
#'
#' @param form A form from [measure()]. For `pillai_scores()`, formants on any scale.
#' @param tokens Its tokens.
#' @param by The column that holds the two vowels.
#' @param ... Options of the Python function of the same name, such as `at`, the points of
#'   normalized time to take.
#' @return `track_table()` gives a data frame with a row for each token and time, and a column for
#'   each channel. `pillai_scores()` gives one with a row for each speaker: `pillai`, from 0
#'   (merged) to 1, and its 95% interval from `pillai_low` to `pillai_high`.
#' @examplesIf nzchar(Sys.getenv("SEMAPHONE_PYTHON"))
#' corpus <- simulate_corpus(tempfile())
#' vowels <- subset(read_corpus(corpus, unit = "phone"), phone %in% c("IY", "EY"))
#' formants <- measure(vowels, "formants")
#' head(track_table(formants, vowels, at = 0.5))
#' pillai_scores(formants, vowels, "phone")
#' @export
track_table <- function(form, tokens, ...) {
  call_python("track_table", form, tokens, ...)
}

#' @rdname track_table
#' @export
pillai_scores <- function(form, tokens, by, ...) {
  call_python("pillai_scores", form, tokens, by, ...)
}

#' Find misaligned tokens and recordings
#'
#' Scores how well each word's sound fits its labels, in any language. `review_corpus()` also writes
#' a page of the worst tokens, which holds their recordings. These functions run the Python side;
#' see [setup_python()].
#'
#' @param corpus A folder of aligned recordings, or a token table.
#' @param output The folder for `review.html`, `alignment.csv` and `recordings.csv`.
#' @param ... Options of the Python function of the same name, such as `words`.
#' @return A list of data frames: `tokens`, with each word's `score` and whether it is `flagged`;
#'   `recordings`, with a `verdict` on each; and `misaligned`, those that have slipped, are swapped
#'   or do not fit.
#' @examplesIf nzchar(Sys.getenv("SEMAPHONE_PYTHON"))
#' corpus <- simulate_corpus(tempfile())
#' check_alignment(corpus)$misaligned
#' @export
check_alignment <- function(corpus, ...) {
  call_python("check_alignment", corpus, ...)
}

#' @rdname check_alignment
#' @export
review_corpus <- function(corpus, output, ...) {
  call_python("review_corpus", corpus, output, ...)
}
