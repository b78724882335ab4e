"""A package that `extends` another: finding its bases, and making one package of them all."""
