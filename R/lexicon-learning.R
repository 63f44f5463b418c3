#' Test a lexicon on new words, trials, speakers and tokens
#'
#' These call the Python functions of the same names; see [setup_python()]. All results are plain R
#' data.
#'
#' @param lexicon A lexicon from [fit_lexicon()].
#' @param folds A number of folds, or `"loo"` to leave out one word at a time.
#' @param forms As in [fit_lexicon()].
#' @param share The share of words to hold out.
#' @param lexomes For each word, its lexomes, all of which a careful split leaves in training.
#' @param trials The words in the order that they are met: their labels, or their rows.
#' @param form Any form of the tokens, or an array of tokens by channels by steps.
#' @param tokens A data frame with a row per token, which has its `word`. `comprehend_sound()` needs
#'   the speaker too.
#' @param meanings A matrix with the competing words as row names.
#' @param measures The `measures` of a [lexicon_study()], or those of [lexicon_measures()].
#' @param path A file of word vectors: word2vec (text or `.bin`), GloVe, fastText, or CSV.
#' @param words Read only these.
#' @param ... Options of the Python function, such as `production`, `learning_rate` and `speaker`.
#' @return
#' * `cross_validate_lexicon()`: a row per word, with its `fold`, `target_correlation`, `rank` and
#'   whether it is `understood`.
#' * `held_out_split()`: whether each word is held out.
#' * `learn_trials()`: `trials`, with each prediction's correlation and error before its update;
#'   `curves`; and the final mappings `F` and `G`.
#' * `comprehend_sound()`: `tokens`, with a result for each, and the `accuracy` on unseen speakers.
#' * `join_measures()`: the tokens with their words' measures.
#' * `read_word_vectors()`: a matrix with the words as row names.
#' @examplesIf nzchar(Sys.getenv("SEMAPHONE_PYTHON"))
#' lexomes <- expand.grid(stem = c("walk", "talk", "park"), end = c("s", "ed", "ing"))
#' forms <- paste0(lexomes$stem, lexomes$end)
#' lexicon <- fit_lexicon(forms, simulate_meanings(asplit(as.matrix(lexomes), 1), 50))
#' cross_validate_lexicon(lexicon, "loo")
#' learn_trials(lexicon, sample(forms, 100, replace = TRUE))$trials
#' join_measures(data.frame(word = c("walks", "parked")), lexicon_measures(lexicon))
#' @export
cross_validate_lexicon <- function(lexicon, folds = 10, ...) {
  call_python("cross_validate_lexicon", in_python(lexicon), folds, ...)
}

#' @rdname cross_validate_lexicon
#' @export
held_out_split <- function(forms, share = 0.1, lexomes = NULL, ...) {
  call_python("held_out_split", as_forms(forms), share, lexomes = as_forms(lexomes), ...)
}

#' @rdname cross_validate_lexicon
#' @export
learn_trials <- function(lexicon, trials, ...) {
  trials <- if (is.numeric(trials)) as.vector(trials) - 1L else as.character(trials)
  call_python("learn_trials", in_python(lexicon), I(trials), ...)
}

#' @rdname cross_validate_lexicon
#' @export
comprehend_sound <- function(form, tokens, meanings, ...) {
  call_python("comprehend_sound", form, tokens, with_words(meanings), ...)
}

#' @rdname cross_validate_lexicon
#' @export
join_measures <- function(tokens, measures, ...) {
  call_python("join_measures", tokens, measures, ...)
}

#' @rdname cross_validate_lexicon
#' @export
read_word_vectors <- function(path, words = NULL) {
  parts <- exchange_with_python(list(name = "read_word_vectors", fields = c("index", "values")),
                                list(path, words = as_forms(words)))
  `rownames<-`(parts$values, parts$index)
}

# Row names do not cross to Python, so the words become a first column.
with_words <- function(vectors) {
  if (!is.matrix(vectors) && !(is.data.frame(vectors) && is.numeric(vectors[[1]]))) {
    return(vectors)
  }
  if (is.null(rownames(vectors))) stop_input("The vectors need their words as row names.")
  data.frame(word = rownames(vectors), unname(as.matrix(vectors)), row.names = NULL)
}
