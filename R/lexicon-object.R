# A lexicon in R is the content of its saved file, so it outlives the Python that made it. Only the
# one that was last used stays loaded there.

stored_lexicon <- function(handle) {
  file <- tempfile(fileext = ".npz")
  on.exit(unlink(file))
  handle$save(file)
  about <- .subset2(handle, 1)
  parts <- list(id = about$id, description = about$description,
                content = readBin(file, "raw", file.size(file)))
  session$lexicon <- list(id = parts$id, console = session$console, handle = handle)
  structure(list(parts), class = "semaphone_lexicon")
}

in_python <- function(lexicon) {
  if (!inherits(lexicon, "semaphone_lexicon")) {
    stop_input("`lexicon` must come from fit_lexicon(), add_pseudowords() or read_lexicon().")
  }
  parts <- .subset2(lexicon, 1)
  loaded <- session$lexicon
  if (!identical(loaded$id, parts$id) || !identical(loaded$console, session$console)) {
    file <- tempfile(fileext = ".npz")
    on.exit(unlink(file))
    writeBin(parts$content, file)
    handle <- call_python("read_lexicon", file)
    session$lexicon <- list(id = parts$id, console = session$console, handle = handle)
  }
  session$lexicon$handle
}

#' @export
`$.semaphone_lexicon` <- function(x, name) {
  do.call(`$`, list(in_python(x), name))
}

#' @export
print.semaphone_lexicon <- function(x, ...) {
  writeLines(.subset2(x, 1)$description)
  invisible(x)
}
