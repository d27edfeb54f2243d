from annotations.projects.models import Project


def lock_project(project_id: int) -> Project:
    """Lock the project's row until the current transaction ends, and return its current values.

    It serializes imports, publications and membership changes. Inserts that only reference the project don't wait.
    """
    return Project.objects.select_for_update(no_key=True).get(pk=project_id)
