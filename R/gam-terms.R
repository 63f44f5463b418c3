# The terms of the paper's two models, cut down to what the data can support.

basis_sizes <- function(k) {
  sizes <- c(time = 5, band = 5, covariate = 10)
  k <- unlist(k)
  if (is.null(names(k)) && length(k) %in% 1:2) {
    k <- stats::setNames(rep_len(k, 2), c("time", "band"))
  }
  named <- !is.null(names(k)) && all(names(k) %in% names(sizes))
  if (!named || !is.numeric(k) || !isTRUE(all(k >= 3 & k %% 1 == 0))) {
    stop_input("`k` must be whole numbers of 3 or more: one for both axes, one each for time and ",
               "band, or any of ", quoted(names(sizes)), " by name.")
  }
  replace(sizes, names(k), as.numeric(k))
}

# The shared surface and the difference surface. An axis of two points cannot be smoothed, so it
# gets a curve for each point.
surface_terms <- function(shape, k) {
  points <- c(time = shape[2], band = shape[1]) + 0
  axes <- names(points)[points > 2]
  if (!length(axes)) {
    stop_input("`form` needs three or more bands or time steps for a smooth to be fitted.")
  }
  sizes <- unname(pmin(k[axes], points[axes]))
  smooth <- function(...) as.call(c(quote(te), lapply(axes, as.name), list(..., k = sizes)))
  shared <- list(smooth())
  difference <- list(smooth(by = quote(second)))
  for (axis in names(points)[points == 2]) {
    upper <- bquote(I(.(as.name(axis)) - 1))
    shared <- c(shared, smooth(by = upper))
    difference <- c(difference, smooth(by = bquote(I(second * (.(as.name(axis)) - 1)))))
  }
  list(shared = shared, difference = difference)
}

# Returns the layout's tokens with the covariates filled in, their terms, and a table that says
# what became of each.
covariate_terms <- function(layout, covariates, k) {
  asked <- unique(as.character(unlist(covariates)))
  wanted <- if (is.null(covariates)) paper_covariates else asked
  for (name in setdiff(asked, names(layout$renamed))) {
    warn("Covariate ", quoted(name), " is not in the token table, so the GAM leaves it out.")
  }
  tokens <- layout$tokens
  report <- data.frame(covariate = wanted, term = rep("absent", length(wanted)),
                       missing = integer(length(wanted)))
  unpenalized <- cbind(1, tokens$second)
  adds_to <- function(design, column) {
    wider <- cbind(design, if (is.factor(column)) indicators(column) else scale(column))
    if (qr(wider)$rank == ncol(wider) && ncol(wider) < nrow(wider)) wider
  }
  kept <- character()
  for (row in which(wanted %in% names(layout$renamed))) {
    name <- layout$renamed[[wanted[row]]]
    filled <- fill_missing(tokens[[name]], wanted[row])
    report$missing[row] <- sum(filled$missing)
    report$term[row] <- covariate_kind(filled$column)
    if (report$term[row] == "constant") next
    wider <- if (report$term[row] == "random") unpenalized else adds_to(unpenalized, filled$column)
    if (is.null(wider)) {
      report$term[row] <- "redundant"
      if (name != layout$by) {
        warn("Covariate ", quoted(wanted[row]), " cannot be told apart from the two groups and ",
             "the other covariates, so the GAM leaves it out.")
      }
      next
    }
    unpenalized <- wider
    tokens[[name]] <- flag_as_factor(filled$column)
    kept[name] <- report$term[row]
    wider <- if (any(filled$missing)) adds_to(unpenalized, filled$missing)
    if (!is.null(wider) && !is.factor(filled$column)) {
      flag <- syntactic_names(paste0(name, "_missing"), names(tokens))
      unpenalized <- wider
      tokens[[flag]] <- flag_as_factor(filled$missing)
      kept[flag] <- "linear"
    }
  }
  # Smooths may take the degrees of freedom that the tokens have left, and no more.
  spare <- (nrow(tokens) - ncol(unpenalized) - 1) %/% max(1, sum(kept == "smooth"))
  size <- min(k[["covariate"]], spare + 2)
  if (size < 3) {
    kept[kept == "smooth"] <- "linear"
    report$term[report$term == "smooth"] <- "linear"
  }
  terms <- Map(covariate_term, names(kept), kept, tokens[names(kept)], size, USE.NAMES = FALSE)
  list(tokens = tokens, terms = if (length(kept)) terms, report = report)
}

# itsadug and gratia take a variable for a number or a factor. predict() still takes TRUE and FALSE.
flag_as_factor <- function(column) {
  if (is.logical(column)) factor(column) else column
}

indicators <- function(column) {
  diag(nlevels(column))[as.integer(column), -1, drop = FALSE]
}

# A token with a missing covariate stays in the model, at a level of its own.
fill_missing <- function(column, name) {
  if (is.list(column)) stop_input("Covariate ", quoted(name), " must hold numbers or labels.")
  if (is.factor(column)) {
    missing <- is.na(column)
    if (any(missing)) {
      levels(column) <- union(levels(column), "(missing)")
      column[missing] <- "(missing)"
    }
  } else {
    if (is.object(column)) column <- as.numeric(column)
    missing <- !is.finite(column)
    column[missing] <- if (is.logical(column)) FALSE else stats::median(column[!missing])
  }
  list(column = column, missing = missing)
}

covariate_kind <- function(column) {
  values <- length(unique(column))
  if (values < 2) {
    "constant"
  } else if (is.factor(column)) {
    if (values > 5) "random" else "factor"
  } else {
    if (values > 4) "smooth" else "linear"
  }
}

covariate_term <- function(name, kind, column, size) {
  name <- as.name(name)
  size <- as.numeric(min(size, length(unique(column))))
  switch(kind,
    smooth = if (size == 10) call("s", name) else call("s", name, k = size),
    random = call("s", name, bs = "re"),
    name
  )
}

# Formulas live in the global environment, so that a saved model carries no data along.
sum_formula <- function(response, terms) {
  right <- if (length(terms)) Reduce(function(a, b) call("+", a, b), terms) else 1
  stats::as.formula(call("~", response, right), env = globalenv())
}
