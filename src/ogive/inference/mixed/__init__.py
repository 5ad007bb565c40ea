"""Mixed models: z = Xβ + offset + ZΛu, where the effects u are independent standard normals.

The notation is that of Bates, Mächler, Bolker and Walker (2015). Λ is the Cholesky factor of the
effects' covariance, θ its free entries, and A = ZΛ. The Hessian in u is H = I + AᵀWA.
"""
