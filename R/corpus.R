#' Read a force-aligned corpus
#'
#' These functions run the Python side; see [setup_python()].
#'
#' @param path A folder of recordings with alignments, or a token table. For `simulate_corpus()`,
#'   a new folder.
#' @param ... Options of the Python function of the same name, such as `unit = "phone"`.
#'   `speaker` and `session` each name a column, a folder level (`"folder:1"`) or a pattern
#'   (`"{speaker}_*"`), and `exclude` is a table whose column `token_id` lists tokens to leave out.
#' @return `read_corpus()` gives the token table, a data frame with a row per spoken word.
#'   `simulate_corpus()` writes a synthetic corpus and gives its folder; with `further = TRUE` it
#'   is the demo's.
#' @examplesIf nzchar(Sys.getenv("SEMAPHONE_PYTHON"))
#' tokens <- read_corpus(simulate_corpus(tempfile()))
#' table(tokens$word)
#' @export
read_corpus <- function(path, ...) {
  call_python("read_corpus", path, ...)
}

#' @rdname read_corpus
#' @export
simulate_corpus <- function(path, ...) {
  call_python("simulate_corpus", path, ...)
}

#' Read a table as spreadsheets save it
#'
#' Reads CSV, TSV, Excel, Parquet and Arrow files as Semaphone's commands do: with any usual
#' separator and decimal mark, and without title rows and empty rows. It runs Python's `read_table`;
#' see [setup_python()].
#'
#' @param path The file.
#' @param required,optional Names of columns, which are found in any letter case.
#' @param ... Options of the Python function, such as `text`.
#' @return A data frame.
#' @examplesIf nzchar(Sys.getenv("SEMAPHONE_PYTHON"))
#' path <- tempfile(fileext = ".csv")
#' write.csv2(simulate_durations(), path)
#' head(read_data(path, required = "duration"))
#' @export
read_data <- function(path, required = NULL, optional = NULL, ...) {
  call_python("read_table", path, required = required, optional = optional, ...)
}

#' Measure the form of tokens
#'
#' These functions run the Python side; see [setup_python()].
#'
#' @param tokens A token table, as [read_corpus()] gives it.
#' @param bands The number of mel bands.
#' @param ... Options of the Python function of the same name, such as `steps`.
#' @return `time_normalized_spectrograms()` gives an array of tokens by 21 bands by 50 steps, in dB.
#'   `pitch_contours()` gives one of tokens by 1 by 50 steps, in semitones, which is missing for
#'   unvoiced tokens. `band_frequencies()` gives the centres of the bands in hertz.
#' @examplesIf nzchar(Sys.getenv("SEMAPHONE_PYTHON"))
#' corpus <- simulate_corpus(tempfile())
#' tokens <- subset(read_corpus(corpus), word %in% c("wait", "weight"))
#' form <- time_normalized_spectrograms(tokens)
#' pitch <- pitch_contours(tokens)
#' band_frequencies()
#' @export
time_normalized_spectrograms <- function(tokens, ...) {
  call_python("time_normalized_spectrograms", tokens, ...)
}

#' @rdname time_normalized_spectrograms
#' @export
pitch_contours <- function(tokens, ...) {
  call_python("pitch_contours", tokens, ...)
}

#' @rdname time_normalized_spectrograms
#' @export
band_frequencies <- function(bands = 21) {
  call_python("band_frequencies", bands)
}

#' Measure the meaning of tokens in context
#'
#' These functions run the Python side; see [setup_python()].
#'
#' @param tokens A data frame with the columns `context` and `word`.
#' @param ... Options of the Python function of the same name, such as `model` and `window`.
#' @return `contextual_embeddings()` gives a matrix of tokens by dimensions (768 for GPT-2), and
#'   `word_surprisal()` a vector of bits.
#' @examples
#' \dontrun{
#' said <- data.frame(context = c("we had to", "she lost some"), word = c("wait", "weight"))
#' dim(contextual_embeddings(said))
#' word_surprisal(said)
#' }
#' @export
contextual_embeddings <- function(tokens, ...) {
  call_python("contextual_embeddings", words_in_context(tokens), ...)
}

#' @rdname contextual_embeddings
#' @export
word_surprisal <- function(tokens, ...) {
  call_python("word_surprisal", words_in_context(tokens), ...)
}

# All that a language model reads, as text rather than factors.
words_in_context <- function(tokens) {
  require_columns(tokens, c("context", "word"), "The token table")
  list2DF(lapply(tokens[c("context", "word")], as.character))
}
