"""Tree learners on one grower: CART, random forests, extra trees and gradient boosting."""
