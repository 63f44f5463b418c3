#' Find correlated predictors
#'
#' Spearman's rho for each pair, on the rows where both are present. A predictor with two levels
#' counts as 0 and 1. One with more gets the largest correlation that any scoring of its levels
#' reaches, which has no sign.
#'
#' @param data A data frame.
#' @param predictors Names of its columns.
#' @param threshold The smallest absolute correlation to report.
#' @return A data frame of `a`, `b` and `rho`, strongest first.
#' @examples
#' correlation_screen(simulate_durations(), c("affix", "l1norm", "l2norm", "support", "density"))
#' @export
correlation_screen <- function(data, predictors, threshold = 0.5) {
  check_proportion(threshold, "threshold")
  data <- model_table(data, predictors)
  scores <- lapply(data, function(column) if (!any(is_missing(column))) rank_scores(column))
  pairs <- which(upper.tri(diag(ncol(data))), arr.ind = TRUE)
  rho <- vapply(seq_len(nrow(pairs)), function(row) {
    pair <- scores[pairs[row, ]]
    if (any(vapply(pair, is.null, NA))) {
      columns <- data[pairs[row, ]]
      present <- !is_missing(columns[[1]]) & !is_missing(columns[[2]])
      pair <- lapply(columns[present, ], rank_scores)
    }
    product <- crossprod(pair[[1]], pair[[2]])
    if (length(product) > 1) svd(product, 0, 0)$d[1] else c(product, NA)[1]
  }, 0)
  rho <- pmax(-1, pmin(1, rho))
  found <- order(-abs(rho))[seq_len(sum(abs(rho) >= threshold - 1e-12, na.rm = TRUE))]
  data.frame(a = names(data)[pairs[found, 1]], b = names(data)[pairs[found, 2]], rho = rho[found])
}

check_proportion <- function(value, name) {
  if (!is.numeric(value) || !isTRUE(value >= 0 & value <= 1)) {
    stop_input("`", name, "` must be a number from 0 to 1.")
  }
}

# An orthonormal basis of a column's centred ranks or levels.
rank_scores <- function(column) {
  if (never_varies(column)) {
    return(matrix(0, length(column), 0))
  }
  if (is.factor(column) && nlevels(column) > 2) {
    return(qr.Q(qr(scale(indicators(droplevels(column)), scale = FALSE))))
  }
  scale(rank(xtfrm(column))) / sqrt(length(column) - 1)
}

#' Principal components of numeric and categorical predictors
#'
#' The analysis that PCAmixdata calls PCAmix and FactoMineR calls FAMD. As in Schmitz et al., a
#' component is retained if its eigenvalue exceeds 1 or it is needed to reach `variance`, provided
#' that it can be interpreted: some predictor's loading must reach `loading`.
#'
#' @inheritParams correlation_screen
#' @param variance The share of variance that the retained components should reach.
#' @param loading The absolute correlation with a predictor that makes a component interpretable.
#' @return A list of three data frames. `components` has each `eigenvalue`, its `variance` and
#'   `cumulative` share, and the outcome of each rule. `loadings` has the correlation of each
#'   component with each predictor or level; the largest is positive. `scores` has the retained
#'   components for every row of `data`, missing where a predictor is.
#' @examples
#' pca <- mixed_pca(simulate_durations(), c("affix", "l1norm", "l2norm", "support"))
#' pca$components
#' head(pca$scores)
#' @export
mixed_pca <- function(data, predictors, variance = 0.8, loading = 0.5) {
  check_proportion(variance, "variance")
  check_proportion(loading, "loading")
  if (!length(predictors)) stop_input("Name the predictors to combine.")
  all_rows <- model_table(data, predictors)
  data <- complete_rows(all_rows)
  constant <- names(Filter(never_varies, data))
  if (length(constant)) stop_input(quoted(constant), " never varies. Leave it out.")
  blocks <- lapply(data, pca_block)
  standardized <- do.call(cbind, blocks)
  parts <- eigen(crossprod(standardized) / nrow(data), symmetric = TRUE)
  eigenvalue <- parts$values[parts$values > 1e-10]
  scores <- standardized %*% parts$vectors[, seq_along(eigenvalue), drop = FALSE]
  loadings <- stats::cor(standardized, scores)
  peak <- apply(loadings, 2, function(column) column[which.max(round(abs(column), 10))])
  cumulative <- cumsum(eigenvalue) / sum(eigenvalue)
  components <- data.frame(
    component = paste0("Component", seq_along(eigenvalue)), eigenvalue,
    variance = eigenvalue / sum(eigenvalue), cumulative, above_one = eigenvalue > 1 + 1e-10,
    needed = c(0, cumulative)[seq_along(eigenvalue)] < variance - 1e-10,
    interpretable = abs(peak) >= loading
  )
  components$retained <- (components$above_one | components$needed) & components$interpretable
  rows <- match(rownames(all_rows), rownames(data))
  scores <- sweep(scores, 2, sign(peak), `*`)[rows, , drop = FALSE]
  scores <- structure(as.data.frame(unname(scores)), names = components$component,
                      row.names = row_ids(all_rows))
  list(
    components = components,
    loadings = data.frame(
      component = rep(components$component, each = nrow(loadings)),
      predictor = rep(names(blocks), vapply(blocks, ncol, 0L)),
      level = unlist(lapply(blocks, colnames), use.names = FALSE),
      loading = c(sweep(loadings, 2, sign(peak), `*`))
    ),
    scores = scores[components$retained]
  )
}

# A number has variance 1, and a factor has 1 for each level but one.
pca_block <- function(column) {
  if (is.numeric(column)) {
    centred <- column - mean(column)
    return(matrix(centred / sqrt(mean(centred^2)), dimnames = list(NULL, NA_character_)))
  }
  column <- as_factor(column)
  present <- diag(nlevels(column))[as.integer(column), ]
  colnames(present) <- levels(column)
  scale(present, scale = sqrt(colMeans(present)))
}

#' Keep the best of each set of correlated predictors
#'
#' Each correlated predictor gets a model of its own with the random intercepts, fitted by maximum
#' likelihood to the same rows. From the lowest AIC upwards, a predictor is kept unless it is
#' correlated with one that was kept before it.
#'
#' @inheritParams correlation_screen
#' @param response Name of the response column.
#' @param random Names of the columns that get a random intercept.
#' @return A data frame with a row per `predictor`: whether it is `kept`, its `aic` if it had a
#'   rival, and otherwise the predictor it `lost_to`, with their `rho`.
#' @examples
#' competitive_exclusion(simulate_durations(), "log_duration", c("l1norm", "l2norm", "density"),
#'                       random = "speaker")
#' @export
competitive_exclusion <- function(data, response, predictors, random = character(),
                                  threshold = 0.5) {
  predictors <- unique(as.character(predictors))
  data <- complete_rows(model_table(data, c(response, predictors, as.character(random))))
  check_response(data, response)
  pairs <- correlation_screen(data, predictors, threshold)
  pairs <- data.frame(a = c(pairs$a, pairs$b), b = c(pairs$b, pairs$a), rho = rep(pairs$rho, 2))
  none <- rep(NA_real_, length(predictors))
  table <- data.frame(predictor = predictors, kept = is.na(none), aic = none,
                      lost_to = as.character(none), rho = none)
  for (row in which(predictors %in% pairs$a)) {
    table$aic[row] <- stats::AIC(fit_quick(build_formula(response, predictors[row], random), data))
  }
  winners <- character()
  for (row in order(round(table$aic, 6), na.last = NA)) {
    rivals <- pairs[pairs$a == predictors[row] & pairs$b %in% winners, ]
    if (nrow(rivals)) {
      table[row, c("kept", "lost_to", "rho")] <- c(FALSE, rivals[which.max(abs(rivals$rho)), 2:3])
    } else {
      winners <- c(winners, predictors[row])
    }
  }
  table
}

check_response <- function(data, response) {
  if (length(response) != 1 || !is.numeric(data[[response]]) || never_varies(data[[response]])) {
    stop_input("The response ", quoted(response), " must be one column of numbers that vary.")
  }
}
