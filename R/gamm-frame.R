# The model frame of a call of fast_bam().

gamm_frame <- function(call, formula, data, caller) {
  parts <- mgcv::interpret.gam(formula)
  if (is.data.frame(data)) {
    wanted <- all.vars(parts$fake.formula)
    outside <- vapply(wanted, is_constant, NA, environment(formula))
    require_columns(data, wanted[!outside], "`data`")
  }
  extras <- as.list(call)[intersect(c("weights", "subset", "AR.start"), names(call))]
  extras <- lapply(extras, eval, data, caller)
  if (is.data.frame(data)) data <- with_factors(data, parts)
  frame_of <- function(formula, ...) {
    do.call(stats::model.frame, c(list(formula, quote(data)), extras, list(...)))
  }
  frame <- frame_of(parts$fake.formula, na.action = omit_incomplete, drop.unused.levels = TRUE)
  if (nrow(frame) < 2) stop_input("Fewer than two rows have all of the model's variables.")
  check_frame(frame)
  attr(frame, "terms") <- global(attr(frame, "terms"))
  variables <- lapply(stats::setNames(nm = all.vars(parts$pred.formula)), function(name) {
    eval(as.name(name), data, environment(formula))
  })
  list(
    frame = frame, formula = global(formula), specs = parts$smooth.spec,
    predictors = global(parts$pred.formula),
    pterms = global(attr(frame_of(parts$pf, na.action = stats::na.pass), "terms")),
    summaries = lapply(variables[lengths(variables) >= nrow(frame)], summarize_variable)
  )
}

# mgcv's smooths need factors for text, and itsadug and gratia need them for flags.
with_factors <- function(data, parts) {
  used <- intersect(names(data), all.vars(parts$fake.formula))
  refuse_numbers_as_text(as.list(data)[used])
  in_smooths <- unlist(lapply(parts$smooth.spec, function(spec) {
    lapply(c(spec$term, spec$by), function(text) all.vars(str2lang(text)))
  }))
  inside <- Filter(is.call, as.list(attr(stats::terms(parts$pf), "variables"))[-1])
  bare <- setdiff(used, c(in_smooths, parts$response, unlist(lapply(inside, all.vars))))
  for (name in used) {
    column <- plain_column(data[[name]])
    labels <- is.character(column) || is.logical(column) && name %in% bare
    data[[name]] <- if (labels) factor(column) else column
  }
  data
}

omit_incomplete <- function(frame) {
  start <- frame$`(AR.start)`
  if (!is.null(start) && (!is.logical(start) || anyNA(start))) {
    stop_input("`AR.start` must be TRUE or FALSE in every row.")
  }
  complete <- stats::complete.cases(frame)
  if (all(complete)) {
    return(frame)
  }
  frame <- stats::na.omit(frame)
  if (!is.null(start) && any(complete)) frame$`(AR.start)` <- changes(cumsum(start)[complete])
  message(sum(!complete), " of ", length(complete), " rows have a missing value, and are left out.")
  frame
}

check_frame <- function(frame) {
  infinite <- vapply(frame, function(column) is.numeric(column) && !all(is.finite(column)), NA)
  if (any(infinite)) stop_input(quoted(names(frame)[infinite]), " has infinite values.")
  response <- frame[[1]]
  if (!is.numeric(response) || NCOL(response) > 1) {
    stop_input("The response ", quoted(names(frame)[1]), " must be one column of numbers.")
  }
  if (all(response == response[1])) stop_input("The response has one value throughout.")
  if (any(frame$`(weights)` <= 0)) needs_bam("some weights are not positive")
}

# As in mgcv, so that a saved model carries no caller's data along.
global <- function(formula) {
  environment(formula) <- globalenv()
  formula
}

# What mgcv and itsadug take as a variable's range and typical value.
summarize_variable <- function(values) {
  if (is.character(values)) values <- factor(values)
  if (is.factor(values)) {
    return(factor(levels(values)[which.max(tabulate(values))], levels(values)))
  }
  stats::quantile(as.numeric(values), c(0, 0.5, 1), na.rm = TRUE, names = FALSE, type = 3)
}
