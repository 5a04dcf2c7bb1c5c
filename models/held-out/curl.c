/* One component of the curl of a field in three dimensions. */
void curl(int n, const double u[restrict n][n][n], const double v[restrict n][n][n], double w[restrict n][n][n])
{
    #pragma acc parallel loop copyin(u[0:n][0:n][0:n], v[0:n][0:n][0:n]) copy(w[0:n][0:n][0:n])
    for (int i = 0; i < n - 1; i++)
        for (int j = 0; j < n - 1; j++)
            for (int k = 0; k < n; k++)
                w[i][j][k] = v[i+1][j][k] - v[i][j][k] - u[i][j+1][k] + u[i][j][k];
}
