# REML smoothing parameters of a small dense problem, by Newton's method (Wood 2011).

# A matrix of `size` columns whose cross product is the penalty, placed from column `first` on.
penalty_root <- function(penalty, rank, first, size) {
  parts <- eigen(penalty, symmetric = TRUE)
  kept <- seq_len(min(rank, sum(parts$values > 1e-14 * parts$values[1])))
  root <- matrix(0, length(kept), size)
  root[, first - 1 + seq_len(ncol(penalty))] <-
    sqrt(parts$values[kept]) * t(parts$vectors[, kept, drop = FALSE])
  root
}

# Stacks the roots of each smooth's penalties; `group` says which penalty a row belongs to. The
# coefficients are rotated so that each is either `penalized` or free of all penalties, which keeps
# the free ones accurate however large a smoothing parameter grows.
penalty_set <- function(roots_by_smooth, size) {
  rotation <- diag(size)
  penalized <- logical(size)
  for (roots in Filter(length, roots_by_smooth)) {
    stacked <- do.call(rbind, roots)
    own <- which(colSums(stacked != 0) > 0)
    parts <- svd(stacked[, own, drop = FALSE] / sqrt(rowSums(stacked^2)), nu = 0, nv = length(own))
    rotation[own, own] <- parts$v
    penalized[own[seq_len(sum(parts$d > 1e-6))]] <- TRUE
  }
  roots <- do.call(c, roots_by_smooth)
  root <- do.call(rbind, c(list(matrix(0, 0, size)), roots)) %*% rotation
  root[, !penalized] <- 0
  list(root = root, group = rep(seq_along(roots), vapply(roots, nrow, 0)), count = length(roots),
       rotation = rotation, penalized = penalized)
}

# `gram` is the cross product of the design, with the response as its last column, over `n` rows.
# Returns the penalized fit: `beta`, the `inverse` of its precision, `scale` and the REML `score`.
fit_smoothing <- function(gram, penalties, n, start = NULL, fixed = FALSE) {
  rotation <- penalties$rotation
  x <- seq_len(ncol(rotation))
  problem <- list(gram = crossprod(rotation, gram[x, x] %*% rotation), total = gram[-x, -x],
                  moments = crossprod(rotation, gram[x, -x]), df = n - sum(!penalties$penalized))
  neutral <- neutral_log_sp(problem$gram, penalties)
  # Far above `neutral`, the criterion is too flat to find the way back from.
  log_sp <- if (fixed) start else pmin(start %||% neutral, neutral + 4)
  fit <- smoothing_state(problem, penalties, log_sp)
  for (iteration in seq_len(if (fixed || !penalties$count) 0 else 200)) {
    step <- newton_step(fit$gradient, fit$hessian, fit$log_sp >= neutral + 25)
    if (max(abs(fit$gradient[step != 0]), 0) < 1e-5) break
    for (halving in 0:12) {
      trial <- smoothing_state(problem, penalties, fit$log_sp + step / 2^halving)
      if (trial$score <= fit$score) break
    }
    if (trial$score > fit$score) break
    fit <- trial
  }
  fit$beta <- c(rotation %*% fit$beta)
  fit$inverse <- rotation %*% tcrossprod(fit$inverse, rotation)
  fit
}

# Where a penalty weighs about as much as the data.
neutral_log_sp <- function(gram, penalties) {
  information <- rowSums((penalties$root %*% gram) * penalties$root) / rowSums(penalties$root^2)^2
  c(rowsum(log(pmax(information, 1e-12 * max(information, 0))), penalties$group)) /
    tabulate(penalties$group, penalties$count)
}

smoothing_state <- function(problem, penalties, log_sp) {
  group <- penalties$group
  root <- exp(log_sp[group] / 2) * penalties$root
  prior <- crossprod(root)
  factor <- chol(problem$gram + prior)
  half <- backsolve(factor, problem$moments, transpose = TRUE)
  deviance <- max(problem$total - sum(half^2), 1e-14 * problem$total)
  scale <- deviance / problem$df
  state <- list(
    log_sp = log_sp, beta = backsolve(factor, half), inverse = chol2inv(factor), scale = scale,
    df = problem$df, gradient = numeric(), edf = numeric(), wiggle = numeric(),
    score = problem$df * (1 + log(2 * pi * scale)) / 2 + sum(log(diag(factor)))
  )
  if (!penalties$count) {
    return(state)
  }
  range <- penalties$penalized
  prior_factor <- chol(prior[range, range])
  state$score <- state$score - sum(log(diag(prior_factor)))
  before <- crossprod(backsolve(prior_factor, t(root[, range, drop = FALSE]), transpose = TRUE))
  after <- crossprod(backsolve(factor, t(root), transpose = TRUE))
  rough <- c(root %*% state$beta) / sqrt(scale)
  state$edf <- c(rowsum(diag(before) - diag(after), group))
  state$wiggle <- c(rowsum(rough^2, group))
  state$gradient <- (state$wiggle - state$edf) / 2
  pairs <- (before^2 - after^2) / 2 - after * tcrossprod(rough)
  state$hessian <- diag(state$gradient, penalties$count) + rowsum(t(rowsum(pairs, group)), group) -
    tcrossprod(state$wiggle) / (2 * problem$df)
  state
}

# Negative curvature is reversed, so that the step goes downhill.
newton_step <- function(gradient, hessian, at_limit) {
  free <- (abs(gradient) > 1e-6 | abs(diag(hessian)) > 1e-6) & !(at_limit & gradient < 0)
  step <- 0 * gradient
  if (any(free)) {
    parts <- eigen(hessian[free, free], symmetric = TRUE)
    curvature <- pmax(abs(parts$values), 1e-8 * max(abs(parts$values)))
    step[free] <- -parts$vectors %*% (crossprod(parts$vectors, gradient[free]) / curvature)
  }
  step * min(1, 3 / max(abs(step)))
}
