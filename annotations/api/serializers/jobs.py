from rest_framework import serializers

from annotations.jobs.models import Job


class JobSerializer(serializers.ModelSerializer):
    class Meta:
        model = Job
        fields = (
            *("id", "project", "kind", "state", "attempts", "progress", "message", "result", "error", "log", "curve"),
            *("seconds_left", "created_at", "started_at", "finished_at"),
        )
