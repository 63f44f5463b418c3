# Factorizing Z'Z + P for the random terms. See gamm-variances.R for what a system provides.

most_dense_coefficients <- 10000

# `columns` are the whitened fixed design and response.
random_system <- function(terms, columns, rho, start) {
  counts <- vapply(terms, function(term) max(term$penalty), 0)
  penalty <- as.integer(unlist(Map(function(term, before) rep(term$penalty + before, term$levels),
                                   terms, cumsum(counts) - counts)))
  of_term <- rep(seq_along(terms), vapply(terms, term_size, 0))
  plan <- elimination_plan(terms, rho != 0 & !start)
  token <- plan$token[of_term]
  parts <- grid_parts(terms, plan, columns, rho, start) %||%
    sparse_parts(terms, token, plan$first[of_term], columns, rho, start)
  neutral <- vapply(terms, function(term) log(2 * mean(term$weight^2) + 1e-100), 0)
  list(
    moments = parts$moments, penalty = penalty, neutral = rep(neutral, counts),
    factorize = if (any(token)) {
      function(precision) eliminate_tokens(parts, token, penalty[token], precision)
    } else {
      parts$solver(parts$gram)
    }
  )
}

term_size <- function(term) {
  term$levels * ncol(term$basis)
}

# The terms of one factor are block-diagonal, unless a series runs across its levels. `token` marks
# those of a factor that is nested in all others, which can go without filling in. `first` marks
# those that are eliminated next. The rest is dense.
elimination_plan <- function(terms, linked) {
  factor <- vapply(terms, `[[`, "", "factor")
  sizes <- vapply(terms, term_size, 0)
  separate <- vapply(terms, function(term) !any(linked & changes(term$block)), NA) & nzchar(factor)
  token <- separate & factor %in% names(which.max(tapply(sizes[separate], factor[separate], sum)))
  if (any(token)) {
    token <- token & all(contains(terms, terms[token][[1]])) & any(separate & !token)
  }
  first <- largest_blocks(terms, separate & !token)
  list(token = token, first = first, first_size = sum(sizes[first]),
       dense_size = sum(sizes[!token & !first]))
}

# Which terms' factors have that of `inner` nested in them.
contains <- function(terms, inner) {
  own_first <- match(inner$block, inner$block)
  vapply(terms, function(term) all(term$block == term$block[own_first]), NA)
}

# The most coefficients that form small blocks: the terms of one factor, such as speakers, with
# those of the factors nested in it, such as their sessions.
largest_blocks <- function(terms, among, widest = 100) {
  factor <- vapply(terms, `[[`, "", "factor")
  sizes <- vapply(terms, term_size, 0)
  heads <- terms[among][!duplicated(factor[among])]
  names(heads) <- unique(factor[among])
  nesting <- lapply(heads, contains, terms = heads)
  choices <- lapply(heads, function(head) {
    members <- among & factor %in% names(Filter(function(outer) outer[[head$factor]], nesting))
    if (sum(sizes[members]) / max(head$block) <= widest) members else among & factor == head$factor
  })
  if (!any(among)) among else choices[[which.max(vapply(choices, function(x) sum(sizes[x]), 0))]]
}

# Block elimination of the tokens' coefficients. It changes the others' cross products, but not
# their pattern. The tokens' degrees of freedom are slopes of the log determinant.
eliminate_tokens <- function(parts, token, penalty, precision) {
  factorize <- function(own) {
    layer <- parts$absorb(own)
    c(layer, list(inner = parts$solver(layer$gram)(precision[!token])))
  }
  layer <- factorize(precision[token])
  list(
    logdet = layer$logdet + layer$inner$logdet,
    solve = function(rhs) {
      alone <- layer$solve(rhs[token, , drop = FALSE])
      others <- layer$inner$solve(rhs[!token, , drop = FALSE] - parts$from_tokens(alone))
      rhs[token, ] <- alone - layer$solve(parts$to_tokens(others))
      rhs[!token, ] <- others
      rhs
    },
    edf = function() {
      own <- layer$edf
      for (members in split(seq_along(penalty), penalty)) {
        raised <- replace(precision[token], members, precision[token][members] * exp(1e-4))
        slope <- (factorize(raised)$inner$logdet - layer$inner$logdet) / 1e-4
        own[members] <- own[members] - slope / length(members)
      }
      replace(replace(precision, token, own), !token, layer$inner$edf())
    }
  )
}

# The random terms' design, transposed.
sparse_design <- function(terms, rows = seq_along(terms[[1]]$level), weight = "weight") {
  do.call(rbind, lapply(terms, function(term) {
    k <- ncol(term$basis)
    used <- term[[weight]][rows] != 0
    rows <- rows[used]
    methods::new(
      methods::getClass("dgCMatrix", where = asNamespace("Matrix")),
      i = rep((term$level[rows] - 1L) * k, each = k) + (seq_len(k) - 1L),
      p = c(0L, cumsum(used * k)),
      x = c(t(term$basis)[, term$row[rows]]) * rep(term[[weight]][rows], each = k),
      Dim = as.integer(c(term_size(term), length(used)))
    )
  }))
}

whitened_design <- function(terms, rho, start) {
  design <- sparse_design(terms)
  if (rho == 0) {
    return(design)
  }
  linked <- which(!start)
  design %*% Matrix::sparseMatrix(
    c(seq_along(start), linked - 1), c(seq_along(start), linked),
    x = c(ifelse(start, 1, 1 / sqrt(1 - rho^2)), rep(-rho / sqrt(1 - rho^2), length(linked)))
  )
}

# For tokens with gaps, or with times of their own.
sparse_parts <- function(terms, token, first, columns, rho, start) {
  if (sum(!token & !first) > most_dense_coefficients) {
    stop_input("Apart from those of its largest factor, the model has ", sum(!token & !first),
               " random coefficients, and at most ", most_dense_coefficients, " can be fitted. ",
               "Lower `k`, or drop a random smooth. With `rho`, sort the rows by token and time.")
  }
  design <- whitened_design(terms, rho, start)
  gram <- Matrix::tcrossprod(design)
  parts <- list(moments = as.matrix(design %*% columns), gram = gram,
                solver = function(gram) block_solver(gram, first[!token]))
  rm(design, columns)
  if (!any(token)) {
    return(parts)
  }
  own <- gram[token, token, drop = FALSE]
  cross <- gram[!token, token, drop = FALSE]
  parts$gram <- gram <- gram[!token, !token, drop = FALSE]
  c(parts, list(
    from_tokens = function(values) as.matrix(cross %*% values),
    to_tokens = function(values) as.matrix(Matrix::crossprod(cross, values)),
    absorb = function(precision) {
      blocks <- invert_blocks(own, precision)
      c(blocks, list(gram = sparse_minus(gram, Matrix::tcrossprod(cross %*% blocks$root))))
    }
  ))
}

# Matrix's own subtraction is slow, and the two nearly always have the same pattern.
sparse_minus <- function(a, b) {
  if (!identical(list(class(a), a@p, a@i), list(class(b), b@p, b@i))) {
    return(a - b)
  }
  a@x <- a@x - b@x
  a
}

# For a block-diagonal `gram`. The inverse is `root` times its transpose.
invert_blocks <- function(gram, precision) {
  Matrix::diag(gram) <- Matrix::diag(gram) + precision
  factor <- Matrix::chol(Matrix::forceSymmetric(gram))
  root <- Matrix::solve(factor, sparse = TRUE)
  inverse <- Matrix::tcrossprod(root)
  list(
    root = root, inverse = inverse, solve = function(rhs) as.matrix(inverse %*% rhs),
    logdet = sum(log(Matrix::diag(factor)^2 / precision)),
    edf = 1 - precision * Matrix::diag(inverse)
  )
}

dense_solver <- function(gram) {
  diagonal <- seq(1, length(gram), by = nrow(gram) + 1)
  function(precision) {
    gram[diagonal] <- gram[diagonal] + precision
    factor <- chol(gram)
    list(
      factor = factor, logdet = sum(log(diag(factor)^2 / precision)),
      solve = function(rhs) backsolve(factor, backsolve(factor, rhs, transpose = TRUE)),
      edf = function() 1 - precision * diag(chol2inv(factor))
    )
  }
}

# Eliminates the block-diagonal coefficients `first`, and treats their Schur complement as dense.
block_solver <- function(gram, first) {
  if (!any(first)) {
    return(dense_solver(as.matrix(gram)))
  }
  own <- gram[first, first, drop = FALSE]
  if (all(first)) {
    return(function(precision) {
      blocks <- invert_blocks(own, precision)
      list(logdet = blocks$logdet, solve = blocks$solve, edf = function() blocks$edf)
    })
  }
  cross <- gram[!first, first, drop = FALSE]
  rest <- as.matrix(gram[!first, !first, drop = FALSE])
  # Dense products are far faster than sparse ones, and slices bound their memory.
  slices <- slices_of(sum(first), 4e6 / nrow(rest))
  crossed <- function(by, slice) {
    as.matrix(cross %*% if (length(slices) == 1) by else by[, slice, drop = FALSE])
  }
  function(precision) {
    blocks <- invert_blocks(own, precision[first])
    for (slice in slices) rest <- rest - tcrossprod(crossed(blocks$root, slice))
    dense <- dense_solver(rest)(precision[!first])
    rm(rest)
    list(
      logdet = blocks$logdet + dense$logdet,
      solve = function(rhs) {
        if (ncol(rhs) > 200 && prod(dim(cross)) < 2e7) cross <- as.matrix(cross)
        alone <- blocks$solve(rhs[first, , drop = FALSE])
        others <- dense$solve(rhs[!first, , drop = FALSE] - as.matrix(cross %*% alone))
        rhs[first, ] <- alone - blocks$solve(Matrix::crossprod(cross, others))
        rhs[!first, ] <- others
        rhs
      },
      edf = function() {
        shared <- unlist(lapply(slices, function(slice) {
          colSums(backsolve(dense$factor, crossed(blocks$inverse, slice), transpose = TRUE)^2)
        }))
        own <- blocks$edf - precision[first] * shared
        replace(replace(precision, first, own), !first, dense$edf())
      }
    )
  }
}

slices_of <- function(count, size) {
  unname(split(seq_len(count), ceiling(seq_len(count) / max(1, floor(size)))))
}
