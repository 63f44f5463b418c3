# A user's mistake. It reaches Python as `InputError`.
stop_input <- function(...) {
  stop(errorCondition(paste0(...), class = "semaphone_input_error"))
}

warn <- function(...) {
  warning(warningCondition(paste0(...), class = "semaphone_warning"))
}

quoted <- function(names) {
  paste0("'", names, "'", collapse = ", ")
}

require_columns <- function(table, needed, what) {
  if (!is.data.frame(table)) {
    stop_input(what, " must be a data frame, not ", class(table)[1], ".")
  }
  absent <- setdiff(needed, names(table))
  if (length(absent)) {
    stop_input(what, " has no column ", quoted(absent), ". Its columns are: ",
               toString(names(table)), ".")
  }
  repeated <- intersect(needed, names(table)[duplicated(names(table))])
  if (length(repeated)) {
    stop_input(what, " has more than one column ", quoted(repeated), ". Rename one.")
  }
}

# Returns the value of `code` with the texts of its warnings, which go no further.
catch_warnings <- function(code) {
  seen <- character()
  value <- withCallingHandlers(code, warning = function(condition) {
    seen <<- c(seen, trimws(conditionMessage(condition)))
    invokeRestart("muffleWarning")
  })
  list(value = value, warnings = unique(seen))
}

# Returns the list that `code` gives, with its warnings both raised and kept in `$warnings`.
keep_warnings <- function(code) {
  caught <- catch_warnings(code)
  for (text in caught$warnings) warn(text)
  caught$value$warnings <- caught$warnings
  caught$value
}
