# Parts of a fit that are computed on first use, and covariances too large to store.

largest_stored_covariance <- 6000

deferred <- function(value) {
  structure(list(function() value), class = "semaphone_deferred")
}

undeferred <- function(part) {
  if (inherits(part, "semaphone_deferred")) part[[1]]() else part
}

#' @export
`$.fast_bam` <- function(x, name) {
  undeferred(.subset2(x, name, exact = FALSE))
}

#' @export
`[[.fast_bam` <- function(x, i, ...) {
  undeferred(.subset2(x, i, ...))
}

require_dense <- function(size) {
  if (size > 2 * largest_stored_covariance) {
    stop_input("That needs a matrix of ", size, " by ", size, " numbers, which is too large. ",
               "summary(), predict(), plot(), AIC() and difference curves need none.")
  }
}

# `times` multiplies by the unscaled covariance of the coefficients at `places`.
covariance_matrix <- function(times, places, names, scale) {
  implicit <- structure(
    list(names = names, times = function(rhs) {
      product <- matrix(0, length(names), ncol(rhs))
      for (slice in slices_of(ncol(rhs), 2e6 / length(names))) {
        product[places, slice] <- scale * times(rhs[places, slice, drop = FALSE])
      }
      product
    }),
    class = "implicit_covariance"
  )
  if (length(names) > largest_stored_covariance) implicit else unname(as.matrix(implicit))
}

#' @export
dim.implicit_covariance <- function(x) {
  rep(length(x$names), 2)
}

#' @export
dimnames.implicit_covariance <- function(x) {
  list(x$names, x$names)
}

#' @export
`dimnames<-.implicit_covariance` <- function(x, value) {
  x
}

#' @export
`[.implicit_covariance` <- function(x, i = TRUE, j = TRUE, drop = TRUE) {
  all <- stats::setNames(seq_along(x$names), x$names)
  i <- all[i]
  j <- all[j]
  require_dense(ceiling(sqrt(as.numeric(length(i)) * length(j))))
  block <- matrix(0, length(i), length(j), dimnames = list(names(i), names(j)))
  for (slice in slices_of(length(j), 2e6 / length(all))) {
    units <- matrix(0, length(all), length(slice))
    units[cbind(j[slice], seq_along(slice))] <- 1
    block[, slice] <- x$times(units)[i, ]
  }
  if (drop) drop(block) else block
}

#' @export
as.matrix.implicit_covariance <- function(x, ...) {
  block <- x[TRUE, TRUE, drop = FALSE]
  (block + t(block)) / 2
}

#' @export
`%*%.implicit_covariance` <- function(x, y) { # nolint: object_name_linter.
  if (inherits(x, "implicit_covariance")) {
    return(x$times(as.matrix(y)))
  }
  t(y$times(t(matrix(x, ncol = nrow(y)))))
}

#' @export
print.implicit_covariance <- function(x, ...) {
  cat("The covariance of", nrow(x), "coefficients. Take a part with [, or multiply with %*%.\n")
  invisible(x)
}
